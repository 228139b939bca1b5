// What the chat and its cards read besides the shapes in types.d.ts.

type Origins = Record<string, "words" | "tool" | "model">;

interface Approval { origins?: Origins }
interface PlanStep { origins?: Origins }
