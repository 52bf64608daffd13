"""A small MCP server on the official Python SDK, for mcp.ipynb."""

from mcp.server import MCPServer

server = MCPServer("pantry", log_level="WARNING")

stock = {"flour": 1000, "sugar": 150, "butter": 250, "oats": 0}
shopping_list: dict[str, int] = {}


@server.tool()
def look() -> dict[str, int]:
    """Lists what is in the pantry, in grams."""
    return stock


@server.tool()
def buy(item: str, grams: int) -> dict[str, int]:
    """Adds an item to the shopping list, and returns the list."""
    shopping_list[item] = shopping_list.get(item, 0) + grams
    return shopping_list


if __name__ == "__main__":
    server.run()
