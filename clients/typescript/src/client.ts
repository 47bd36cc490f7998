import type { SecureClientSessionOptions } from "node:http2";

import { Code, ConnectError, createClient, type Transport } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";

import { SearchService } from "./gen/veery/api/earlybird_root/v1/earlybird_root_pb.js";
import { FanoutService } from "./gen/veery/api/fanout/v1/fanout_pb.js";
import { ErasureService } from "./gen/veery/api/gizmoduck/v1/erasure_pb.js";
import { GizmoduckService } from "./gen/veery/api/gizmoduck/v1/gizmoduck_pb.js";
import { TokenService } from "./gen/veery/api/gizmoduck/v1/tokens_pb.js";
import { HomeMixerService } from "./gen/veery/api/home_mixer/v1/home_mixer_pb.js";
import { MediaService } from "./gen/veery/api/media/v1/media_pb.js";
import { RankerService } from "./gen/veery/api/ranker/v1/ranker_pb.js";
import { SocialGraphService } from "./gen/veery/api/socialgraph/v1/socialgraph_pb.js";
import { TweetypieService } from "./gen/veery/api/tweetypie/v1/tweetypie_pb.js";
import { prepared } from "./requests.js";
import { withRetries } from "./retries.js";

export interface Options {
  /** `HOST:PORT`; by default VEERY_ADDRESS. */
  address?: string;
  /** By default VEERY_TOKEN. */
  token?: string;
  /** Covers a call with all its retries, unless the call has its own. Streams have none by default. */
  timeoutMs?: number;
  /** Turns TLS on; `{}` trusts the system's authorities. */
  tls?: SecureClientSessionOptions;
}

export type Veery = ReturnType<typeof connect>;

/** Gives a client of each service. The connection is made at the first call. */
export function connect({
  address = process.env.VEERY_ADDRESS,
  token = process.env.VEERY_TOKEN,
  timeoutMs = 30_000,
  tls,
}: Options = {}) {
  if (!address || !token) {
    const missing = address ? "token, or set VEERY_TOKEN" : "address, or set VEERY_ADDRESS";
    throw new ConnectError(`pass ${missing}`, Code.InvalidArgument);
  }
  // Servers take a list while one root token replaces another.
  const authorization = `Bearer ${token.split(",")[0].trim()}`;
  const baseUrl = `${tls ? "https" : "http"}://${address}`;
  const sessionManager = new Http2SessionManager(baseUrl, {}, tls);
  const wire = createGrpcTransport({
    baseUrl,
    sessionManager,
    interceptors: [
      (next) => (request) => {
        request.header.set("authorization", authorization);
        return next(request);
      },
    ],
  });

  const transport: Transport = {
    async unary(method, signal, ownTimeoutMs, header, input, context) {
      const request = prepared(method.input, input);
      const attempt = (leftMs: number) => wire.unary(method, signal, leftMs, header, request, context);
      return withRetries(attempt, method, ownTimeoutMs ?? timeoutMs, signal);
    },
    stream(method, signal, ownTimeoutMs, header, inputs, context) {
      async function* requests() {
        for await (const input of inputs) yield prepared(method.input, input);
      }
      return wire.stream(method, signal, ownTimeoutMs, header, requests(), context);
    },
  };

  return {
    users: createClient(GizmoduckService, transport),
    tokens: createClient(TokenService, transport),
    erasure: createClient(ErasureService, transport),
    graph: createClient(SocialGraphService, transport),
    tweets: createClient(TweetypieService, transport),
    feeds: createClient(HomeMixerService, transport),
    search: createClient(SearchService, transport),
    ranker: createClient(RankerService, transport),
    media: createClient(MediaService, transport),
    events: createClient(FanoutService, transport),
    close: () => sessionManager.abort(),
  };
}
