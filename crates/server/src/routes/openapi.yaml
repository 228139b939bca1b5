# The source of /v1/openapi.json, in a short form that `openapi.rs` expands.
#
# A type is a JSON type, `time`, `any`, a name from `types`, `[TYPE]` for an array, `page TYPE` for a list, or a map of
# fields. `a|b` is either of them, and a word in single quotes stands for itself. A field that ends in `?` is optional.
# `or` is the body of a 200 that a route may give in place of its `status`.
routes:
  GET /healthz: { does: Say whether runs can start, open: true, reply: { status: string } }
  GET /metrics: { does: Give this process's metrics in Prometheus's text format }
  GET /v1/openapi.json: { does: Give this document, reply: object }

  POST /v1/chat:
    does: "Take one turn. With `Accept: application/x-ndjson` it is streamed"
    idempotent: true
    body: Submission
    reply: Turn
  GET /v1/ws:
    does: Follow a conversation over a WebSocket, which takes submissions and sends events
    query: { conversation?: string, after?: integer, stream?: boolean }
    status: 101
  POST /v1/ag-ui:
    does: Take a turn over AG-UI 1.0
    body: { threadId: string, runId: string, messages: [object], resume?: [object], forwardedProps?: any }
    stream: true
  GET /v1/conversations: { does: List the caller's conversations, query: { limit?: integer }, reply: page object }
  GET /v1/conversations/{name}: { does: Name the prompts that are open in it, reply: { name: string, open: [string] } }
  GET /v1/conversations/{name}/events:
    does: List its latest events, or those after a sequence number
    query: { after?: integer, limit?: integer, wait?: boolean }
    reply: page Event
  POST /v1/conversations/{name}/resume: { does: Show what waits in it again, reply: page Event }
  GET /v1/corrections: { does: List the caller's corrections of the router, reply: "page Correction" }

  GET /v1/runs:
    does: List runs, newest first
    query:
      { status?: Status, workflow?: string, trigger?: string, since?: time, until?: time, lookups?: boolean,
        cursor?: string, limit?: integer }
    reply: page Run
  POST /v1/runs:
    does: Start a run
    idempotent: true
    query: &wait { wait?: boolean }
    body: { workflow: string, input?: object, dry?: boolean, conversation?: string }
    status: 201
    reply: Run
  GET /v1/runs/{id}: { does: "Give a run, as it is or as it was at a step", query: { at?: string, wait?: boolean }, reply: Run }
  GET /v1/runs/{id}/journal: { does: Give a run's journal, reply: page object }
  GET /v1/runs/{id}/outline: { does: Give the steps of a run's workflow, reply: page PlanStep }
  POST /v1/runs/{id}/cancel: { does: Stop a run, query: *wait, reply: Run }
  POST /v1/runs/{id}/rewind:
    { does: Start a new run at a step, query: *wait, body: { step: string, input?: object }, status: 201, reply: Run }
  POST /v1/runs/{id}/ask-again: { does: Offer an expired run's calls again, query: *wait, status: 201, reply: Run }
  POST /v1/runs/{id}/steps/{step}/resolve:
    { does: Settle an uncertain call, query: *wait, body: { outcome: "'happened'|'retry'|'skip'" }, reply: Run }

  GET /v1/approvals:
    does: List approvals, oldest first
    query: &prompts { status?: PromptStatus, cursor?: string, limit?: integer }
    reply: page Approval
  GET /v1/approvals/{id}: { does: Give an approval, reply: Approval }
  POST /v1/approvals/{id}:
    does: Decide an approval. `revise` replaces it with one for `args`, and runs nothing
    query: *wait
    body: { decision: "'approve'|'deny'|'revise'", digest: string, args?: object, note?: string }
    reply: Run
  GET /v1/questions: { does: List the questions of runs, query: *prompts, reply: page Question }
  GET /v1/questions/{id}: { does: Give a question, reply: Question }
  POST /v1/questions/{id}:
    does: Answer a question, with exactly one of the fields. Options count from 1
    query: *wait
    body: { answer?: string, option?: integer, decline?: boolean }
    reply: Run

  GET /v1/workflows: { does: List the saved workflows, reply: page WorkflowFile }
  GET /v1/workflows/{name}: { does: Give a workflow as it was checked, reply: object }
  PUT /v1/workflows/{name}: { does: Check and save a workflow, body: Source, reply: { name: string, path: string } }
  GET /v1/workflows/{name}/source: { does: Give a workflow's file, reply: Source }
  POST /v1/check: { does: Check a workflow, body: Source, reply: object }
  POST /v1/outline: { does: Check a workflow and give its steps, body: Source, reply: { name: string, inputs: object, steps: [PlanStep] } }

  GET /v1/schedules: { does: List the schedules, reply: page Schedule }
  POST /v1/schedules:
    does: Schedule a workflow
    body: { workflow: string, when: string, input?: object, conversation?: string, missed?: Missed, overlap?: Overlap }
    status: 201
    reply: Schedule
  GET /v1/schedules/{id}: { does: Give a schedule, reply: Schedule }
  POST /v1/schedules/{id}: { does: Change a schedule, body: { when?: string, missed?: Missed, overlap?: Overlap }, reply: Schedule }
  DELETE /v1/schedules/{id}: { does: Remove a schedule, status: 204 }
  POST /v1/schedules/{id}/pause: { does: Stop a schedule from firing, reply: Schedule }
  POST /v1/schedules/{id}/resume: { does: Let a schedule fire again, reply: Schedule }
  POST /v1/schedules/{id}/run: { does: Fire a schedule now, query: *wait, status: 201, reply: Run }
  GET /v1/firings:
    { does: Read a timing and give its next firings, query: { when: string }, reply: { when: string, assumptions: [string], next: [time] } }
  POST /v1/hooks/{name}:
    { does: "Deliver a webhook, with its own secret", open: true, body: any, status: 202, reply: { id: string, status: Status } }

  GET /v1/tools: { does: List the tools with their verdicts, reply: page Tool }
  GET /v1/gate: { does: Give the rules and the state of the pause, reply: Gate }
  POST /v1/gate/pause: { does: Pause every effect, reply: Gate }
  POST /v1/gate/resume: { does: "Lift the pause, and give the runs that it held", reply: page Run }
  POST /v1/rules/explain:
    does: Give the verdict on a call
    body: { tool: string, args?: object, caller?: string, workspace?: string }
    reply: { verdict: Verdict, reason: string, rule: integer|null, matching: [array], paused: boolean }
  POST /v1/rules/test:
    does: Judge past calls by a changed sayso.toml
    body: Source
    reply: { calls: integer, unknown: integer, changed: [object], warnings: [string] }
  GET /v1/grants: { does: List the grants, reply: page Grant }
  POST /v1/grants:
    does: Give a grant, for a tool or like an approval
    body: { tool?: string, approval?: string, caller?: string, workspace?: string, args?: object, free?: [string], for?: string }
    status: 201
    reply: Grant
  DELETE /v1/grants/{id}: { does: Revoke a grant, status: 204 }
  GET /v1/audit: { does: "List the audit trail, oldest first", query: &paged { cursor?: string, limit?: integer }, reply: page AuditEntry }
  GET /v1/audit/latest: { does: "List the audit trail, newest first", query: *paged, reply: page AuditEntry }
  GET /v1/audit/verify: { does: Check the hash chain, reply: { intact: boolean, text: string } }
  GET /v1/audit/report:
    { does: Summarise the decisions, query: { days?: integer }, reply: { rules: [Tally], approvers: [Tally], proposals: [object] } }

  GET /v1/tokens: { does: List the tokens, reply: page Token }
  POST /v1/tokens:
    does: Make a token
    body: { name: string, role: Role, replace?: boolean }
    status: 201
    reply: { name: string, role: Role, token: string }
  DELETE /v1/tokens/{name}: { does: Revoke a token, status: 204, or: Ended }
  GET /v1/people: { does: List the people who can sign in, reply: page Member }
  POST /v1/people: { does: Invite a person, body: Member, status: 201, reply: Link }
  DELETE /v1/people/{name}: { does: Remove a person, status: 204, or: Ended }
  POST /v1/people/{name}/link: { does: Make a new sign-in link, status: 201, reply: Link }
  GET /v1/telegram:
    does: List the people paired with the bot, and the messages that did not arrive
    reply: { has_token: boolean, people: [object], undelivered: [object] }
  POST /v1/telegram/links:
    does: Make a pairing link
    body: { name: string, role?: Role }
    status: 201
    reply: { url: string, role: Role, expires_at: time, qr: [string] }
  DELETE /v1/telegram/people/{name}: { does: Unpair a person, status: 204, or: Ended }
  POST /v1/telegram/webhook: { does: Take an update from Telegram, open: true, body: object }
  POST /v1/sign-in:
    { does: "Sign in with a link's code, or a name and password", open: true, body: { code?: string, name?: string, password?: string }, reply: object }
  GET /v1/session: { does: Say who the caller is, reply: { name: string, role: Role, session: object|null } }
  POST /v1/session/password: { does: Set the caller's password, body: { password: string, current?: string }, status: 204 }
  GET /v1/sessions: { does: List the browsers that are signed in, reply: page object }
  DELETE /v1/sessions/{id}: { does: Sign a browser out, status: 204 }

  GET /v1/overview: { does: Say what is connected, reply: object }
  GET /v1/feed: { does: Tell what changes as server-sent events, stream: true }
  GET /v1/model: { does: Name the model that answers, reply: { name: string, download: string|null } }
  POST /v1/model/download: { does: Start the embedded model's download, status: 204 }
  GET /v1/doctor: { does: Check the home, reply: page Finding }

types:
  Status: "'running'|'uncertain'|'waiting'|'cancelled'|'failed'|'expired'|'declined'|'succeeded'|'skipped'|'pending'"
  PromptStatus: "'pending'|'approved'|'denied'|'answered'|'expired'|'cancelled'|'replaced'"
  Verdict: "'allow'|'ask'|'deny'"
  Role: "'owner'|'approver'|'agent'|'metrics'"
  Lane: "'social'|'answer'|'work'|'reply'|'command'"
  Missed: "'once'|'skip'"
  Overlap: "'skip'|'allow'"
  Problem: { type: string, title: string, status: integer, detail: string, errors?: [object] }
  Source: { source: string }
  Submission:
    { message: string, quoted?: string, conversation?: string, reply_to?: string, seen?: integer, skip_plan?: boolean,
      force_plan?: boolean, spoken?: boolean }
  Turn: { conversation: string, lane: Lane, model_calls: integer, tool_calls: integer, tokens: integer, events: [Event] }
  Event:
    type: "'message'|'plan'|'question'|'approval'|'run'|'said'"
    text: string
    choices?: [string]
    public_text?: string
    seq?: integer
    at?: time
    source?: "'record'|'model'"
    id?: string
    sentence?: string
    steps?: [PlanStep]
    options?: [string]
    run?: string
    step?: string
    tool?: string
    args?: object
    digest?: string
    reason?: string
    expires_at?: time|null
    status?: Status
  Preview: { summary: string, diff?: string, basis: string }
  PlanStep: { id: string, kind: string, tool: string|null, args: any, args_in_words?: object, preview?: Preview, needs: [string], gated: boolean, denied?: string, sources?: object, origins: object }
  Correction: { text: string, lane: Lane, routed: Lane, by: string }
  Run:
    { id: string, workflow: string, status: Status, steps: [Step], approvals: [Approval], questions: [Question],
      requester: string, workspace: string, input: any, outputs: any, error: string|null, origin: { kind: string },
      dry: boolean, started_at: time, finished_at: time|null, wake_at: time|null, tool_calls: integer,
      model_calls: integer, tokens: integer, seq: integer }
  Step:
    { id: string, status: Status, output: any, error: string|null, kind: string, tool?: string, args?: any,
      attempts: integer, note?: string, verdict?: Verdict, late_result?: any, private?: boolean, started_at: time|null, finished_at: time|null }
  Approval:
    { id: string, run: string, step: string, tool: string, args: object, digest: string, reason: string,
      expires_at: time|null, requester: string, workspace: string|null, edited_by?: string, sources?: object, origins: object,
      preview?: Preview, private?: boolean, context?: string, notes?: [string], drafts?: [object], terms?: [string], changed?: object, covers?: object, part_of?: string,
      status?: PromptStatus, created_at?: time, decided_by?: string|null, decided_at?: time|null,
      generations?: object, left_out?: [string] }
  Question:
    { id: string, kind: "'ask'|'tool'|'uncertain'|'clarify'", question: string, options: [string], free_text: boolean, private?: boolean,
      run?: string, step?: string, expires_at?: time, status?: PromptStatus }
  WorkflowFile: { name: string, description: string|null, inputs: object, error: string|null }
  Schedule:
    { id: string, title: string, workflow: string, status: "'active'|'paused'|'ended'", when: string, next: [time],
      input: any, workspace: string, requester: string, missed: Missed, overlap: Overlap, served: boolean }
  Tool: { name: string, description: string, inputSchema: object, impact: string, verdict: Verdict }
  Gate: { paused: object|null, rules: [{ number: integer, verdict: Verdict, text: string }], warnings: [string] }
  Grant:
    { id: string, tool: string, caller: string, args: object, free: [string], schedule: array|null, until: time|null,
      workspace: string|null, by: string, text: string, void: boolean }
  AuditEntry: { seq: integer, at: time, by: string, action: string, run: string|null, payload: any, hash: string }
  Tally: { name: string, approved: integer, denied: integer, expired: integer, median_seconds: number|null, rubber_stamp: boolean }
  Member: { name: string, role: Role }
  Token: { name: string, role: Role, created_at: time, made_by: string }
  Ended: { ended: [string] }
  Link: { url: string, expires_at: time, loopback: boolean }
  Finding: { part: string, ok: boolean, warning: boolean, text: string }
