import type { Item, Page } from "./gen/veery/api/types/v1/types_pb.js";

/** Yields each response of a listing. A page may be short or empty: only an empty token means the end. */
export async function* pages<Response extends { nextPageToken: string } | { page?: Page }>(
  read: (pageToken: string) => Promise<Response>,
): AsyncGenerator<Response> {
  let token: string | undefined = "";
  do {
    const response: Response = await read(token);
    yield response;
    token = "nextPageToken" in response ? response.nextPageToken : response.page?.nextPageToken;
  } while (token);
}

/** Yields each item of a feed. */
export async function* items(read: (pageToken: string) => Promise<{ page?: Page }>): AsyncGenerator<Item> {
  for await (const { page } of pages(read)) yield* page?.items ?? [];
}
