interface Person { zone?: string }
interface Removal { rules_without_approver: string[] }
interface Trash { items: number; bytes: number }
