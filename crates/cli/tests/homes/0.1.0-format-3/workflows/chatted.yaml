name: chatted
steps:
  - { id: send, tool: mail.send, args: { to: chatted@example.com, body: Hello } }
