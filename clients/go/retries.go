package veery

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	answeredAttempts = 3
	firstPause       = 20 * time.Millisecond
	longestPause     = time.Second
	// An attempt with less time than this would hide the cause behind DeadlineExceeded.
	shortestAttempt = 50 * time.Millisecond
)

type failure struct {
	error
	reason string
}

func (f failure) GRPCStatus() *status.Status { return status.Convert(f.error) }

// Reason gives a failed call's stable word, such as HANDLE_TAKEN. It is empty if no server answered.
func Reason(err error) string {
	var found failure
	errors.As(err, &found)
	return found.reason
}

// withRetries tries a server that cannot be reached until the deadline, since it may be restarting. One
// that answers that it is unavailable or overloaded is tried three times, when it says to.
func withRetries(ctx context.Context, method string, request, response any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	deadline, _ := ctx.Deadline()
	for answered, longest := 0, firstPause; ; longest = min(2*longest, longestPause) {
		var trailer metadata.MD
		err := invoke(ctx, method, request, response, conn, append(options, grpc.Trailer(&trailer))...)
		if err == nil {
			return nil
		}
		failed := failure{err, strings.Join(trailer.Get("error-reason"), "")}
		if failed.reason != "" {
			answered++
		}
		pause := rand.N(longest)
		if ms, err := strconv.Atoi(strings.Join(trailer.Get("grpc-retry-pushback-ms"), "")); err == nil {
			pause = time.Duration(ms) * time.Millisecond
		}
		transient := status.Code(err) == codes.Unavailable || failed.reason == "OVERLOADED"
		inTime := pause >= 0 && pause+shortestAttempt < time.Until(deadline)
		if !transient || !inTime || answered == answeredAttempts || !isRepeatable(method) {
			return failed
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
	}
}

func isRepeatable(method string) bool {
	name := protoreflect.FullName(strings.ReplaceAll(method[1:], "/", "."))
	rpc, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
	return err == nil && rpc.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() !=
		descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}
