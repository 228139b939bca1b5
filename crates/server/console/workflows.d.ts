interface Schedule {
  workflow: string;
  input: Fields | null;
  missed: string;
  overlap: string;
  fault: string | null;
  fixed: boolean;
}
interface WorkflowUse { kind: "schedule" | "workflow" | "webhook"; name: string; when: string | null }
/** `base` is the saved text that `text` was made from. */
interface WorkflowDraft { base: string; text: string }
