package magic_test

import (
	"os"
	"path/filepath"
	"testing"

	"mofa/kernel/agent"
)

const webServer = `
from mcp.server.mcpserver import MCPServer

server = MCPServer("web")
server.tool(name="search")(lambda query: f"found {query}")
server.tool(name="ping")(lambda: "pong")
server.run()
`

func TestAServersToolsTakeNoOtherToolsName(t *testing.T) {
	python := must(filepath.Abs("../../.venv/bin/python"))
	if _, err := os.Stat(python); err != nil {
		t.Skip("the MCP server needs .venv, which make test creates")
	}
	u := newUser(t)
	u.write("server.py", webServer)
	start := "%tool mcp web -- '" + python + "' server.py"
	u.holds(u.run("%tool allow web_search", start, start).rest, "default: mcp_web_search, web_ping.")
	u.fails(`call mcp_web_search {"query":"x"}`, agent.ToolError, "%tool allow mcp_web_search")
	u.holds(u.run("%tool rm web_ping").rest, "default: mcp_web_search.")

	u.restart("").run("%tool allow web", start)
	u.equal(u.run(`call mcp_web_search {"query":"x"}`).answer, "Result: found x")
	u.holds(u.run("%tool rm web").rest, "default: none.")
}
