// What the runner uses of Koine and of the other modules.
interface Build {
  name: string;
  command: string[];
  by: string;
  state: "queued" | "running" | "passed" | "failed";
  seconds: number;
  summary: string;
}

declare const shared: {
  board: { builds: Build[]; jobs: string[]; trends: object; idle: boolean };
  get commands(): Map<string, string[]>;
  set commands(start: object);
  build_log: { summarise(output: string, passed: boolean): string };
};

declare const koine: {
  caller: { user: string | null } | null;
  copy<T>(value: T): T;
  emit(name: string, payload: unknown): void;
  observe(object: object, path: string, observer: (change: { new: unknown }) => void): { cancel(): void };
  patch(path: string, steps: object[]): void;
  post(job: () => void): { cancel(): void };
  every(milliseconds: number, job: () => void): { cancel(): void };
};
