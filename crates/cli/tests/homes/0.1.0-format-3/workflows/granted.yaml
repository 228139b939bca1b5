name: granted
steps:
  - { id: send, tool: mail.send, args: { to: granted@example.com, body: Hello } }
