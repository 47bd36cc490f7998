// Makes two accounts, and reads what one posts in the other's feed.
package main

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"veery"
	gizmoduck "veery/api/gizmoduck/v1"
	homemixer "veery/api/home_mixer/v1"
	socialgraph "veery/api/socialgraph/v1"
	tweetypie "veery/api/tweetypie/v1"
)

func main() {
	ctx := context.Background()
	v := must(veery.New(veery.Options{}))
	defer v.Close()

	suffix := strconv.FormatInt(time.Now().UnixMilli(), 36)
	ananya := must(v.Users.CreateUser(ctx, &gizmoduck.CreateUserRequest{Handle: "ananya" + suffix})).User
	kabir := must(v.Users.CreateUser(ctx, &gizmoduck.CreateUserRequest{Handle: "kabir" + suffix})).User
	must(v.Graph.Follow(ctx, &socialgraph.FollowRequest{UserId: kabir.Id, OtherUserId: ananya.Id}))
	for _, text := range []string{"one", "two", "three"} {
		must(v.Tweets.Post(ctx, &tweetypie.PostRequest{UserId: ananya.Id, Text: text}))
	}

	home := veery.Items(func(token string) (*homemixer.GetHomeResponse, error) {
		return v.Feeds.GetHome(ctx, &homemixer.GetHomeRequest{ViewerId: kabir.Id, PageSize: 2, PageToken: token})
	})
	for item, err := range home {
		must(item, err)
		fmt.Printf("%d @%s %s\n", item.Id, item.Author.Handle, item.Tweet.Text)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
