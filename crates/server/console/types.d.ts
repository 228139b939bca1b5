// The shapes that the API sends. This file serves the type checker, and is not part of the binary.

type Child = Node | string | number | null | undefined | false | Child[];
type Fields = Record<string, unknown>;
type Sources = Record<string, "tool" | "model">;

interface List<T> { items: T[]; next: string | null }
interface Mistake { line: number; column: number; message: string; help: string | null }

/** What a page is opened with. The signal aborts when the person leaves it. */
interface Visit { id: string; query: URLSearchParams; signal: AbortSignal }
type Page = (visit: Visit) => HTMLElement | Promise<HTMLElement>;

interface Me {
  name: string;
  role: "owner" | "approver" | "agent";
  session: { id: string; csrf: string; has_password: boolean; may_reset: boolean; is_fresh: boolean; zone: string | null } | null;
}
interface Settings { servers: ServerSettings[]; rules: { verdict: string; text: string }[] }
interface ServerSettings { name: string; reached_by: string; tools: { name: string; description: string; marked: boolean; trusted: boolean }[] }
interface Replay { calls: number; warnings: string[]; changed: { run: string; caller: string; tool: string; args: unknown; now: { verdict: string }; then: { verdict: string } }[] }
interface Person { name: string; role: string; joined: boolean; has_password: boolean }
interface Session { id: string; name: string; device: string; created_at: string }
interface Token { name: string; role: string; created_at: string; made_by: string }
interface PairingLink { url: string; expires_at: string; qr: string[] }
interface TelegramStatus {
  has_token: boolean;
  people: { name: string; role: string; created_at: string }[];
  undelivered: { to: string; why: string; retrying: boolean; at: string }[];
}
interface SignInLink { url: string; expires_at: string; loopback: boolean }

interface Changes { everything: boolean; runs: string[]; prompts: string[]; conversations: string[]; setup: boolean }
type Progress =
  | { state: "idle" | "preparing" | "loading" }
  | { state: "looking_up"; tool: string }
  | { state: "downloading"; what: string; done: number; total: number };
interface News { changes: Changes; progress: Progress; online: boolean }

interface Overview {
  model: { name: string; download: string | null; fault: string | null; progress: Progress };
  servers: { name: string; tools: number; down: string | null }[];
  tools: number;
  home: string;
  workspace: string;
  url: string;
  version: string;
}

interface Schema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
}
interface Tool { name: string; description: string; inputSchema: Schema; impact: string; verdict: string }

interface Standing { status?: string; created_at?: string; decided_by?: string | null; decided_at?: string | null }
interface Draft { arg: string; changes: { op: "kept" | "cut" | "added"; text: string }[] }
interface Preview { summary: string; diff?: string; parts?: string[] }
interface Approval extends Standing {
  type: "approval";
  id: string;
  run: string;
  step: string;
  tool: string;
  args: Fields;
  digest: string;
  reason: string;
  expires_at: string | null;
  requester: string;
  workspace: string | null;
  edited_by?: string;
  sources?: Sources;
  preview?: Preview;
  agent?: { name: string; like: string[] };
  context?: string;
  notes?: string[];
  drafts?: Draft[];
  terms?: string[];
  changed?: Fields;
  covers?: Record<string, string>;
  left_out?: string[];
}
interface Question extends Standing {
  type: "question";
  id: string;
  kind: "ask" | "tool" | "uncertain" | "clarify";
  question: string;
  options: string[];
  free_text: boolean;
  run?: string;
  step?: string;
  expires_at?: string;
}
type Prompt = Approval | Question;
/** How the journal says that a prompt was closed. `value` is the edited arguments or the answer. */
interface Resolution { prompt: string; value?: unknown; note?: string }

interface PlanStep {
  id: string;
  kind: string;
  tool: string | null;
  args: Fields;
  args_in_words?: Fields;
  preview?: Preview;
  needs: string[];
  gated: boolean;
  denied?: string;
  sources?: Sources;
}
interface Plan {
  type: "plan";
  id: string;
  sentence: string;
  steps: PlanStep[];
  workspace: string | null;
  assumptions: string[];
  left_out: string[];
  warnings?: string[];
  schedule?: string;
}
interface Outline { name: string; inputs: Record<string, Schema>; steps: PlanStep[] }

type Posted = { seq: number; at: string; text: string; choices?: string[] } & (
  | Prompt
  | Plan
  | { type: "said" }
  | { type: "message"; source: "record" | "model" }
  | { type: "run"; id: string; status: string }
);
interface Submission { message: string; conversation?: string; reply_to?: string; seen?: number }
type Say = (message: string, replyTo?: string) => Promise<void>;
interface Conversation { name: string; title: string; last_at: string }

interface Step {
  id: string;
  status: string;
  kind: string;
  tool?: string;
  args?: Fields;
  output: unknown;
  error: string | null;
  note?: string;
  verdict?: string;
  late_result?: unknown;
  attempts: number;
  started_at: string | null;
  finished_at: string | null;
}
interface Run {
  id: string;
  workflow: string;
  status: string;
  steps: Step[];
  approvals: Omit<Approval, "type">[];
  questions: Omit<Question, "type">[];
  requester: string;
  workspace: string;
  input: Fields | null;
  outputs: unknown;
  error: string | null;
  origin: { kind: string; sentence?: string; question?: string; name?: string; from?: string };
  dry: boolean;
  started_at: string;
  finished_at: string | null;
  wake_at: string | null;
  tool_calls: number;
  model_calls: number;
  tokens: number;
}
interface JournalEntry { record: { step?: { change: { resolved?: Resolution; parked?: object } } } }

interface WorkflowFile { name: string; description: string | null; inputs: Record<string, Schema>; error: string | null }
interface Schedule { id: string; title: string; status: string; when: string; next: string[]; requester: string }
interface Firings { when: string; assumptions: string[]; next: string[] }
interface AuditEntry { seq: number; at: string; by: string; action: string; run: string | null; payload: Fields | null; hash: string }

interface GateInfo { paused: { by: string; at: string } | null; rules: { verdict: string; text: string }[]; warnings: string[] }
/** The calls that a grant covers. */
interface Scope { tool: string; caller: string; workspace: string | null; args: Fields; free: string[] }
interface Grant extends Scope { id: string; text: string; by: string; until: string | null; schedule: string[] | null; void: boolean }
interface Tally {
  name: string;
  approved: number;
  denied: number;
  expired: number;
  median_seconds: number | import("./lib/json.js").Exact | null;
  rubber_stamp: boolean;
}
interface Oversight { rules: Tally[]; approvers: Tally[]; proposals: (Scope & { approved: number })[] }
