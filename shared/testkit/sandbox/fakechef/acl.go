package fakechef

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
)

var permissions = []string{"create", "read", "update", "delete", "grant"}

// superuser is in every ACL, and is the organization's only user.
const superuser = "pivotal"

// acl gives its creator every permission that has not been rewritten.
type acl struct {
	creator   string
	rewritten map[string]ace
}

type ace struct {
	Actors  []string `json:"actors"`
	Groups  []string `json:"groups"`
	Users   []string `json:"users,omitzero"`
	Clients []string `json:"clients,omitzero"`
}

func (a acl) without(actor string) acl {
	if a.creator == actor {
		a.creator = ""
	}
	a.rewritten = maps.Clone(a.rewritten)
	for permission, entry := range a.rewritten {
		entry.Actors = slices.DeleteFunc(slices.Clone(entry.Actors), func(name string) bool { return name == actor })
		a.rewritten[permission] = entry
	}
	return a
}

// NodeActors returns who holds a permission, such as "update", on a node by name.
func (o *Org) NodeActors(name, permission string) []string {
	defer o.model.lock()()
	if n, ok := o.nodes.Get(name); ok {
		return slices.Clone(o.entry("nodes", n.acl, permission).Actors)
	}
	return nil
}

func (o *Org) entry(container string, a acl, permission string) ace {
	if entry, ok := a.rewritten[permission]; ok {
		return entry
	}
	entry := ace{Actors: []string{superuser}, Groups: []string{"admins"}}
	if _, ok := o.clients.Get(a.creator); ok {
		entry.Actors = append(entry.Actors, a.creator)
	}
	if container == "nodes" && (permission == "read" || permission == "create") {
		entry.Groups = append(entry.Groups, "clients")
	}
	if permission == "read" || permission == "delete" || container == "nodes" && permission != "grant" {
		entry.Groups = append(entry.Groups, "users")
	}
	if permission != "grant" && permission != "update" && o.allows(Admin, Right(container+" "+permission)) {
		entry.Groups = append(entry.Groups, Admin)
	}
	return entry
}

func (o *Org) showACL(r request, container string, a acl) reply {
	if !o.mayGrant(r.caller, a) {
		return forbidden(Grant)
	}
	entries := map[string]ace{}
	for _, permission := range permissions {
		entry := o.entry(container, a, permission)
		if r.query.Get("detail") == "granular" {
			clients := slices.DeleteFunc(append([]string{}, entry.Actors...), func(name string) bool {
				return name == superuser
			})
			entry = ace{Actors: []string{}, Groups: entry.Groups, Users: []string{superuser}, Clients: clients}
		}
		entries[permission] = entry
	}
	return answer(entries)
}

func (o *Org) containerACL(r request) reply {
	if container := r.names[0]; container == "nodes" || container == "clients" {
		return o.showACL(r, container, acl{})
	}
	return o.model.unsupported("the sandbox does not model the container " + r.names[0])
}

func (o *Org) putNodeACL(r request, n *node) reply {
	if !o.mayGrant(r.caller, n.acl) {
		return forbidden(Grant)
	}
	permission := r.names[1]
	if !slices.Contains(permissions, permission) {
		return refuse(http.StatusNotFound, "no such permission")
	}
	var body map[string]ace
	err := json.Unmarshal(r.body, &body)
	entry := body[permission]
	if err != nil || entry.Actors == nil || entry.Groups == nil {
		return refuse(http.StatusBadRequest, "Field '%s' must have 'actors' and 'groups'", permission)
	}
	if len(entry.Actors) > 0 && entry.Users != nil && entry.Clients != nil {
		return refuse(http.StatusBadRequest, "Field 'actors' must be empty when 'users' and 'clients' are given")
	}
	actors := append([]string{}, slices.Concat(entry.Actors, entry.Users, entry.Clients)...)
	for _, actor := range actors {
		if _, ok := o.clients.Get(actor); !ok && actor != superuser {
			return refuse(http.StatusBadRequest, "The actor(s) %s do not exist in this organization", actor)
		}
	}
	if n.acl.rewritten == nil {
		n.acl.rewritten = map[string]ace{}
	}
	n.acl.rewritten[permission] = ace{Actors: actors, Groups: entry.Groups}
	return answer(object{})
}

func (o *Org) group(r request) reply {
	name, users, clients := r.names[0], []string{}, []string{}
	if r.caller != Admin || !o.promoted {
		return forbidden("groups read")
	}
	switch name {
	case "admins", "users":
		users = append(users, superuser)
	case Admin:
		clients = append(clients, Admin)
	case "clients":
		for c := range o.clients.Values() {
			if !c.Validator {
				clients = append(clients, c.Name)
			}
		}
	default:
		return refuse(http.StatusNotFound, "Cannot load group %s", name)
	}
	return answer(object{
		"name": name, "groupname": name, "orgname": o.name,
		"actors": slices.Concat(users, clients), "users": users, "clients": clients, "groups": []string{},
	})
}
