name: approval
steps:
  - { id: first, set: kept }
  - { id: send, tool: mail.send, args: { to: approval@example.com, body: Hello } }
