import { randomUUID } from "node:crypto";

import { create, type DescMessage, type MessageInitShape, ScalarType, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";

/** The request as every attempt sends it: checked, and with the id that makes a write's retries safe. */
export function prepared<Schema extends DescMessage>(
  schema: Schema,
  input: MessageInitShape<Schema>,
): MessageInitShape<Schema> {
  const fields: Record<string, unknown> = { ...input };
  if ("requestId" in schema.field) fields.requestId ||= randomUUID();
  const request = fields as MessageInitShape<Schema>;
  try {
    refuseRounded(schema, fields);
    toBinary(schema, create(schema, request));
  } catch (error) {
    throw ConnectError.from(error, Code.InvalidArgument);
  }
  return request;
}

/** Plain JavaScript can pass a `number`, and past 2^53 that may be another id than the one meant. */
function refuseRounded(schema: DescMessage, fields: Record<string, any>): void {
  for (const field of schema.fields) {
    const choice = field.oneof && fields[field.oneof.localName];
    const given = choice?.case === field.localName ? choice.value : fields[field.localName];
    for (const value of field.fieldKind === "map" ? Object.values(given ?? {}) : [given ?? []].flat()) {
      if (field.message) {
        refuseRounded(field.message, value);
      } else if (field.scalar === ScalarType.INT64 && typeof value === "number") {
        if (!Number.isSafeInteger(value)) throw new Error(`${field.localName} may be rounded: pass a bigint`);
      }
    }
  }
}
