name: finished
steps:
  - { id: send, tool: mail.send, args: { to: finished@example.com, body: Hello } }
