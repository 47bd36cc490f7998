package veery

import (
	"iter"

	typesv1 "veery/api/types/v1"
)

// Pages yields each response of a listing, and stops after an error. A page may be short or empty: only an
// empty token means the end.
func Pages[P interface{ GetNextPageToken() string }](read func(token string) (P, error)) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		for token := ""; ; {
			page, err := read(token)
			token = page.GetNextPageToken()
			if !yield(page, err) || err != nil || token == "" {
				return
			}
		}
	}
}

// Items yields each item of a feed, and stops after an error.
func Items[R interface{ GetPage() *typesv1.Page }](
	read func(token string) (R, error),
) iter.Seq2[*typesv1.Item, error] {
	pages := Pages(func(token string) (*typesv1.Page, error) {
		response, err := read(token)
		return response.GetPage(), err
	})
	return func(yield func(*typesv1.Item, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range page.GetItems() {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
