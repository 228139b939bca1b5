interface Settings { mail: MailSettings | null }
interface ServerSettings { signed_in: boolean | null }
interface MailSettings { host: string; port: number | null; security: string; from: string; username: string | null }
interface Imported { added: string[]; remarks: string[] }
