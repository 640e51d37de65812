package puppetapi

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// expiryWarning is the time left to get Sexton a new certificate.
const expiryWarning = 14 * 24 * time.Hour

// Probe tries each right that Sexton needs, and changes nothing.
func (c *Client) Probe(ctx context.Context) error {
	if _, err := c.statuses(ctx); err != nil {
		return err
	}
	// A request that names no certificate gets as far as its 400 only if auth.conf admits it.
	r, err := c.clean(ctx, map[string][]string{})
	if err != nil {
		return err
	}
	if r.status != http.StatusBadRequest || !r.fromCA {
		return r.unexpected()
	}
	_, err = c.activeNodes(ctx, c.Self())
	return err
}

// Check is Probe for `sexton doctor`, which also says when Sexton's own certificate is about to expire.
func (c *Client) Check(ctx context.Context, now time.Time) error {
	if c.self.NotAfter.Sub(now) < expiryWarning {
		return fmt.Errorf("the certificate of %s is valid only until %s", c.Self(), cleanup.Stamp(c.self.NotAfter))
	}
	return c.Probe(ctx)
}
