"""LLM agents, sessions and tools, run by the MoFA kernel.

The first call starts a private kernel, which ends with this process; `connect` attaches to a
running one instead. Names are imported on first use, so that `python -m mofa` starts at once.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._agents import BaseAgent, get_agent, publish
    from ._builder import LLMAgent, LLMAgentBuilder, LLMConfig, LLMProviderType, new_llm_agent_builder
    from ._connect import connect, disconnect, execute, get_version, is_dora_available
    from ._context import AgentContext, AgentEvent, Subscription
    from ._contract import (
        AgentCapabilities,
        AgentCapabilitiesBuilder,
        AgentInput,
        AgentMessage,
        AgentState,
        InterruptResult,
    )
    from ._custom import Agent
    from ._errors import (
        ConfigError,
        InvalidArgument,
        IoError,
        LLMError,
        MoFaError,
        MoFaWarning,
        SessionError,
        ToolError,
    )
    from ._ipython import load_ipython_extension, unload_ipython_extension
    from ._map import MapResult, MapResults
    from ._outputs import AgentOutput, AgentOutputInfo, ReasoningStep, TokenUsageInfo, ToolUsageRecord
    from ._runner import AgentRunner, AgentRunnerBuilder, RunnerStats, run_agents
    from ._sessions import ChatMessage, ChatRole, Session, SessionManager, SessionMessageInfo
    from ._streams import Stream
    from ._teams import ReActAgent, ReActConfig, ReActConfigBuilder, Team
    from ._tools import FfiToolCallback, FfiToolResult, ToolInfo, ToolRegistry
else:
    _EXPORTS = {
        "_agents": "BaseAgent get_agent publish",
        "_builder": "LLMAgent LLMAgentBuilder LLMConfig LLMProviderType new_llm_agent_builder",
        "_connect": "connect disconnect execute get_version is_dora_available",
        "_context": "AgentContext AgentEvent Subscription",
        "_contract": "AgentCapabilities AgentCapabilitiesBuilder AgentInput AgentMessage AgentState "
        "InterruptResult",
        "_custom": "Agent",
        "_errors": "ConfigError InvalidArgument IoError LLMError MoFaError MoFaWarning SessionError "
        "ToolError",
        "_ipython": "load_ipython_extension unload_ipython_extension",
        "_map": "MapResult MapResults",
        "_outputs": "AgentOutput AgentOutputInfo ReasoningStep TokenUsageInfo ToolUsageRecord",
        "_runner": "AgentRunner AgentRunnerBuilder RunnerStats run_agents",
        "_sessions": "ChatMessage ChatRole Session SessionManager SessionMessageInfo",
        "_streams": "Stream",
        "_teams": "ReActAgent ReActConfig ReActConfigBuilder Team",
        "_tools": "FfiToolCallback FfiToolResult ToolInfo ToolRegistry",
    }
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'mofa' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(_HOMES[name], globals(), None, [name], 1), name)
        return value

    def __dir__():
        return [*__all__, "__version__"]


__all__ = [
    "Agent",
    "AgentCapabilities",
    "AgentCapabilitiesBuilder",
    "AgentContext",
    "AgentEvent",
    "AgentInput",
    "AgentMessage",
    "AgentOutput",
    "AgentOutputInfo",
    "AgentRunner",
    "AgentRunnerBuilder",
    "AgentState",
    "BaseAgent",
    "ChatMessage",
    "ChatRole",
    "ConfigError",
    "FfiToolCallback",
    "FfiToolResult",
    "InterruptResult",
    "InvalidArgument",
    "IoError",
    "LLMAgent",
    "LLMAgentBuilder",
    "LLMConfig",
    "LLMError",
    "LLMProviderType",
    "MapResult",
    "MapResults",
    "MoFaError",
    "MoFaWarning",
    "ReActAgent",
    "ReActConfig",
    "ReActConfigBuilder",
    "ReasoningStep",
    "RunnerStats",
    "Session",
    "SessionError",
    "SessionManager",
    "SessionMessageInfo",
    "Stream",
    "Subscription",
    "Team",
    "TokenUsageInfo",
    "ToolError",
    "ToolInfo",
    "ToolRegistry",
    "ToolUsageRecord",
    "connect",
    "disconnect",
    "execute",
    "get_agent",
    "get_version",
    "is_dora_available",
    "load_ipython_extension",
    "new_llm_agent_builder",
    "publish",
    "run_agents",
    "unload_ipython_extension",
]
