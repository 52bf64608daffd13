agent:
  id: "editor"
  name: "editor"
  capabilities: ["prose"]
  budget: 9000
llm:
  provider: "openai"
  model: "fake-model"
  api_key: "${OPENAI_API_KEY}"
  temperature: 0.5
  max_tokens: 500
  max_iterations: 7
  window: 3
  system_prompt: "Shorten it, for ${LITERAL_DOLLAR:-$}PRICE."
tools:
  - name: "calculator"
  - name: "datetime"
