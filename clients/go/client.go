// Package veery is Veery's client for Go: the generated stubs, on a connection that adds the token,
// a deadline, request ids and retries.
package veery

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	earlybirdrootv1 "veery/api/earlybird_root/v1"
	fanoutv1 "veery/api/fanout/v1"
	gizmoduckv1 "veery/api/gizmoduck/v1"
	homemixerv1 "veery/api/home_mixer/v1"
	mediav1 "veery/api/media/v1"
	rankerv1 "veery/api/ranker/v1"
	socialgraphv1 "veery/api/socialgraph/v1"
	tweetypiev1 "veery/api/tweetypie/v1"
)

// Options says which instance to call. Every field may be left out.
type Options struct {
	// Address is HOST:PORT; by default VEERY_ADDRESS.
	Address string
	// Token is by default VEERY_TOKEN.
	Token string
	// Timeout covers a call whose context has no deadline, with all its retries; by default 30 seconds.
	// It does not apply to streams.
	Timeout time.Duration
	// TLS turns TLS on.
	TLS *tls.Config
}

// Client has a stub of each service. Goroutines can share one.
type Client struct {
	Users   gizmoduckv1.GizmoduckServiceClient
	Tokens  gizmoduckv1.TokenServiceClient
	Erasure gizmoduckv1.ErasureServiceClient
	Graph   socialgraphv1.SocialGraphServiceClient
	Tweets  tweetypiev1.TweetypieServiceClient
	Feeds   homemixerv1.HomeMixerServiceClient
	Search  earlybirdrootv1.SearchServiceClient
	Ranker  rankerv1.RankerServiceClient
	Media   mediav1.MediaServiceClient
	Events  fanoutv1.FanoutServiceClient

	conn *grpc.ClientConn
}

// New gives a client. The connection is made at the first call.
func New(options Options) (*Client, error) {
	address := cmp.Or(options.Address, os.Getenv("VEERY_ADDRESS"))
	if address == "" {
		return nil, errors.New("veery: give an Address, or set VEERY_ADDRESS")
	}
	// Servers take a list while one root token replaces another.
	token, _, _ := strings.Cut(cmp.Or(options.Token, os.Getenv("VEERY_TOKEN")), ",")
	if token == "" {
		return nil, errors.New("veery: give a Token, or set VEERY_TOKEN")
	}
	transport := insecure.NewCredentials()
	if options.TLS != nil {
		transport = credentials.NewTLS(options.TLS)
	}
	// gRPC's own pauses grow to two minutes, which a restart would not be worth.
	pauses := backoff.Config{BaseDelay: firstPause, Multiplier: 2, Jitter: 0.2, MaxDelay: longestPause}
	conn, err := grpc.NewClient(address,
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(bearer(strings.TrimSpace(token))),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: 5 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// The deadline and the id come first, so that all attempts share them.
		grpc.WithChainUnaryInterceptor(
			withDeadline(cmp.Or(options.Timeout, 30*time.Second)), withRequestID, withRetries),
	)
	if err != nil {
		return nil, err
	}
	return &Client{
		Users:   gizmoduckv1.NewGizmoduckServiceClient(conn),
		Tokens:  gizmoduckv1.NewTokenServiceClient(conn),
		Erasure: gizmoduckv1.NewErasureServiceClient(conn),
		Graph:   socialgraphv1.NewSocialGraphServiceClient(conn),
		Tweets:  tweetypiev1.NewTweetypieServiceClient(conn),
		Feeds:   homemixerv1.NewHomeMixerServiceClient(conn),
		Search:  earlybirdrootv1.NewSearchServiceClient(conn),
		Ranker:  rankerv1.NewRankerServiceClient(conn),
		Media:   mediav1.NewMediaServiceClient(conn),
		Events:  fanoutv1.NewFanoutServiceClient(conn),
		conn:    conn,
	}, nil
}

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

type bearer string

func (token bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(token)}, nil
}

// A local instance has no TLS.
func (bearer) RequireTransportSecurity() bool { return false }
