name: distant
steps:
  - { id: first, wait: 36500d }
  - { id: send, tool: mail.send, args: { to: distant@example.com, body: Hello } }
