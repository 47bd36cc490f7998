# The TypeScript and Go clients. scripts/generate_clients.py runs it.
version: v2
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: .
plugins:
  - local: clients/typescript/node_modules/.bin/protoc-gen-es
    out: clients/typescript/src/gen
    opt: [target=ts, import_extension=js]
  - local: [go, -C, clients/go, tool, protoc-gen-go]
    out: clients/go
    opt: module=veery
  - local: [go, -C, clients/go, tool, protoc-gen-go-grpc]
    out: clients/go
    opt: module=veery
