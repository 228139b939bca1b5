name: timer
steps:
  - { id: first, wait: 1d }
  - { id: send, tool: mail.send, args: { to: timer@example.com, body: Hello } }
