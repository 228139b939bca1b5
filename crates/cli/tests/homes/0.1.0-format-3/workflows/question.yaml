name: question
steps:
  - { id: first, ask: Which day?, options: [Monday, Tuesday] }
  - { id: send, tool: mail.send, args: { to: question@example.com, body: Hello } }
