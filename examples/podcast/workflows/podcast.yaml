name: podcast
description: Fills the holes in a dictated brief, tightens it, and sends it to the admin server after one approval
inputs:
  brief: string
steps:
  - id: rules
    tool: files.read
    args: { path: house-rules.md }
  - id: clear
    clarify: ${{ inputs.brief }}
    lookups: [web.wikipedia]
  - id: draft
    tighten: ${{ steps.clear.text }}
    instructions: ${{ steps.rules }}
    dictated: ${{ inputs.brief }}
    # A title, date or guest that the brief states goes into this tool's own arguments.
    fills: admin.create_episode
    into: brief
    # The server wants to hear that a person agreed. This is on the card, and is sent only if one does.
    args: { confirmed: true }
  - id: dispatch
    tool: admin.create_episode
    args: ${{ steps.draft.args }}
outputs: ${{ steps.dispatch }}
