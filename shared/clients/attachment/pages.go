package attachment

import (
	"fmt"

	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

func eachPage[T any](read func(token string) (page []T, next string, err error), see func([]T)) error {
	for token := ""; ; {
		page, next, err := read(token)
		if err != nil {
			return err
		}
		if see(page); next == "" {
			return nil
		}
		token = next
	}
}

func nextToken(token string) *string {
	if token == "" {
		return nil
	}
	return &token
}

// pageError gives instance.ErrTokenRefused where no retry would get that page.
func pageError(err error, token, what string) error {
	if token != "" && awsapi.Is(err, "InvalidPaginationToken", "InvalidNextToken", "InvalidParameterValue") {
		return fmt.Errorf("describe %s: %w", what, instance.ErrTokenRefused)
	}
	return awsapi.Wrap(err, "describe %s", what)
}
