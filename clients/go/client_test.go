// Runs against the instance at VEERY_ADDRESS.
package veery_test

import (
	"crypto/rand"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"veery"
	gizmoduck "veery/api/gizmoduck/v1"
	homemixer "veery/api/home_mixer/v1"
	tweetypie "veery/api/tweetypie/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T, options veery.Options) *veery.Client {
	v := must(veery.New(options))
	t.Cleanup(func() { v.Close() })
	return v
}

func TestARequestUsedTwiceIsTwoWritesUnlessItHasAnID(t *testing.T) {
	v := connect(t, veery.Options{})
	user := must(v.Users.CreateUser(t.Context(), &gizmoduck.CreateUserRequest{Handle: rand.Text()[:15]})).User
	for id, same := range map[string]bool{"": false, "one": true} {
		request := &tweetypie.PostRequest{UserId: user.Id, Text: "hello", RequestId: id}
		first, second := must(v.Tweets.Post(t.Context(), request)), must(v.Tweets.Post(t.Context(), request))
		if (first.Tweet.Id == second.Tweet.Id) != same {
			t.Errorf("request id %q gave tweets %d and %d", id, first.Tweet.Id, second.Tweet.Id)
		}
	}
}

func TestAWalkEndsWithARefusalAndItsReason(t *testing.T) {
	v := connect(t, veery.Options{})
	var failures []error
	for _, err := range veery.Items(func(string) (*homemixer.GetHomeResponse, error) {
		return v.Feeds.GetHome(t.Context(), &homemixer.GetHomeRequest{ViewerId: 404})
	}) {
		failures = append(failures, err)
	}
	if len(failures) != 1 || status.Code(failures[0]) != codes.NotFound ||
		veery.Reason(failures[0]) != "USER_NOT_FOUND" {
		t.Errorf("the walk gave %v", failures)
	}
}

func TestACallToASilentServerEndsAtItsDeadline(t *testing.T) {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	v := connect(t, veery.Options{Address: silent.Addr().String(), Timeout: 200 * time.Millisecond})
	_, err := v.Feeds.GetHome(t.Context(), &homemixer.GetHomeRequest{})
	if status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("the call gave %v", err)
	}
}
