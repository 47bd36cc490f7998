package veery

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func withDeadline(timeout time.Duration) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, response any, conn *grpc.ClientConn,
		invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if _, has := ctx.Deadline(); !has {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		return invoke(ctx, method, request, response, conn, options...)
	}
}

// withRequestID gives a write the id that makes its retries safe. It fills in a copy, so that a request
// which the caller uses again is a new write.
func withRequestID(ctx context.Context, method string, request, response any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	message := request.(proto.Message).ProtoReflect()
	field := message.Descriptor().Fields().ByName("request_id")
	if field != nil && message.IsValid() && !message.Has(field) {
		named := proto.Clone(message.Interface())
		named.ProtoReflect().Set(field, protoreflect.ValueOfString(rand.Text()))
		request = named
	}
	return invoke(ctx, method, request, response, conn, options...)
}
