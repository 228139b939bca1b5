name: scheduled
steps:
  - { id: send, tool: mail.send, args: { to: scheduled@example.com, body: Hello } }
