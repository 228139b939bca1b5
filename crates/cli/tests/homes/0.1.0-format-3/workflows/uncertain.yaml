name: uncertain
steps:
  - { id: send, tool: mail.send, args: { to: uncertain@example.com, body: Hello } }
