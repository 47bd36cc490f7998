/** Veery's client for Node.js. Ids are `bigint`. */

export { Code, ConnectError } from "@connectrpc/connect";
export { connect, type Options, type Veery } from "./client.js";
export { items, pages } from "./paging.js";
export { reasonOf } from "./retries.js";
export type { Media } from "./gen/veery/api/types/v1/media_pb.js";
export type { Item, Page, Tweet, User } from "./gen/veery/api/types/v1/types_pb.js";
