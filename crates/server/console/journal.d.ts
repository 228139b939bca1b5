/** A journal's entry, as far as it opens or closes a prompt. */
interface PromptRecord {
  at: string;
  by: string;
  record: {
    step?: {
      path: string;
      change: {
        held?: { approval: { id: string; tool: string; covers?: object; part_of?: string } };
        asked?: { id: string; question: string };
        resolved?: Resolution & { status: string };
      };
    };
  };
}
