package chefapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
)

// maxGroups bounds the walk through nested groups: Chef makes one for every user.
const maxGroups = 25

// ErrRightsHidden means that the server would not show an ACL, or a group in
// it. Reading an ACL takes the grant right, which Sexton does not need.
var ErrRightsHidden = errors.New("its ACL cannot be read")

// MayDelete reads from the ACL whether Sexton's client may delete a node or
// client. With no name it reads the container's, which new objects copy.
func (o *Organization) MayDelete(ctx context.Context, kind cleanup.Kind, name string) (bool, error) {
	path := "containers/" + string(kind) + "s"
	if name != "" {
		var err error
		if path, err = objectPath(objectType(kind), name); err != nil {
			return false, err
		}
	}
	acl, err := o.acl(ctx, path)
	if err != nil {
		return false, hidden(err)
	}
	return o.among(ctx, acl["delete"])
}

// defaultGroups are in the ACLs of every organization.
var defaultGroups = []string{"admins", "users", "clients"}

// OwnDeleters returns the groups, other than Chef's own, that may delete
// Sexton's client. That is the one ACL which it can always read, and it shows
// whether the bulk command for clients was run.
func (o *Organization) OwnDeleters(ctx context.Context) ([]string, error) {
	acl, err := o.acl(ctx, "clients/"+o.Self())
	if err != nil {
		return nil, hidden(err)
	}
	return slices.DeleteFunc(acl["delete"].Groups, func(group string) bool {
		return slices.Contains(defaultGroups, group)
	}), nil
}

// among reports whether Sexton's client is one of the holders, through any
// depth of groups. It says no only if it could read them all.
func (o *Organization) among(ctx context.Context, h holders) (bool, error) {
	if h.has(o.Self()) {
		return true, nil
	}
	var unread error
	groups := slices.Clone(h.Groups)
	for i := 0; i < len(groups); i++ {
		if i == maxGroups || !ValidClientName(groups[i]) {
			return false, ErrRightsHidden
		}
		req := request{method: http.MethodGet, path: "groups/" + groups[i]}
		members, _, err := call[holders](ctx, o, req)
		if err == nil && members.Groups == nil {
			err = o.untrusted(req, "a group")
		}
		if err != nil {
			unread = hidden(err)
		}
		if members.has(o.Self()) {
			return true, nil
		}
		for _, nested := range members.Groups {
			if !slices.Contains(groups, nested) {
				groups = append(groups, nested)
			}
		}
	}
	return false, unread
}

func hidden(err error) error {
	switch failure := cleanup.Classify(err); {
	case failure.Status == http.StatusForbidden || failure.Status == http.StatusNotFound:
		return fmt.Errorf("%w (%d %s)", ErrRightsHidden, failure.Status, http.StatusText(failure.Status))
	case failure.Reason == cleanup.BadReply:
		// A server with no ACLs, such as goiardi, answers with an empty 200.
		return fmt.Errorf("%w (the reply is not an ACL)", ErrRightsHidden)
	}
	return err
}

// RightsCommands are the knife commands that give a client all that Sexton
// needs. Only a put-back and a restore need to create. An object copies its
// container's ACL when it is made, so those that exist need the last two.
func RightsCommands(client string) []string {
	return []string{
		"knife group create sexton",
		"knife group add client " + client + " sexton",
		"knife acl add group sexton containers nodes create,read,delete",
		"knife acl add group sexton containers clients create,read,delete",
		"knife acl bulk add group sexton nodes '.*' read,delete",
		"knife acl bulk add group sexton clients '.*' read,delete",
	}
}
