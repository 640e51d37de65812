package chefnode

import "context"

// OrganizationURLs implements cleanup.Divided.
func (c *Cleaner) OrganizationURLs(ctx context.Context) ([]string, error) {
	orgs, err := c.Organizations(ctx)
	urls := make([]string, len(orgs))
	for i, org := range orgs {
		urls[i] = org.URL()
	}
	return urls, err
}
