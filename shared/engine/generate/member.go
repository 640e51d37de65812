package generate

import (
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/settings"
)

// member is what the member template is written from.
type member struct {
	Parameters []parameter
	Conditions *conditions
	Roles      []memberRole
	Forwards   []forward
}

// memberRole is what a member lets one function do, and with it the CLI.
type memberRole struct {
	cleanup.Spec
	Exists, Enforces         string
	Observe, Enforce, Survey []string
	// Read is Observe without the rights that only the function has.
	Read []string
}

// forward is a type of event, with the states that any function wants. Each is sent once, however many take it.
type forward struct {
	Source, DetailType, StateKey string
	States                       []string
}

// Member returns the template for each further account and region of a hub.
func Member(catalog cleanup.Catalog) ([]byte, error) {
	if err := check(catalog); err != nil {
		return nil, err
	}
	m := member{Parameters: parametersOf([]cleanup.Setting{settings.MemberRole}), Conditions: &conditions{}}
	for _, spec := range catalog {
		m.addRole(spec)
		for _, trigger := range spec.Triggers {
			m.addForward(trigger)
		}
	}
	return render("member.yaml.tmpl", m)
}

func (m *member) addRole(spec cleanup.Spec) {
	c, mode := m.Conditions, memberMode(spec)
	// Secrets stay with the hub.
	survey := slices.DeleteFunc(slices.Clone(spec.Rights.Operator), func(s cleanup.Statement) bool {
		return s.On.Service == "secretsmanager"
	})
	on := c.of(cleanup.IsNot(mode, cleanup.Off))
	role := memberRole{
		Spec:    spec,
		Exists:  c.declare("Has"+string(spec.Function), "!And [!Condition HasRoles, !Condition "+on+"]"),
		Observe: c.statements(slices.Concat(spec.Rights.Read, spec.Rights.Answer), inAccount),
		Read:    c.statements(spec.Rights.Read, inAccount),
		Enforce: c.statements(spec.Rights.Enforce, inAccount),
		Survey:  c.statements(survey, inAccount),
	}
	if len(role.Enforce) > 0 {
		role.Enforces = c.of(cleanup.Is(mode, cleanup.Enforce))
	}
	m.Roles = append(m.Roles, role)

	deciding := []cleanup.Setting{mode}
	for _, s := range slices.Concat(spec.Rights.Read, spec.Rights.Enforce, survey) {
		deciding = append(deciding, s.When.Setting, s.Each)
		for _, test := range s.If {
			deciding = append(deciding, test.List)
		}
	}
	for _, p := range parametersOf(deciding) {
		if !slices.ContainsFunc(m.Parameters, func(other parameter) bool { return other.Parameter == p.Parameter }) {
			m.Parameters = append(m.Parameters, p)
		}
	}
}

// memberMode is off for a function that a stack lacks by default, and otherwise lets it only read.
func memberMode(spec cleanup.Spec) cleanup.Setting {
	mode := spec.Mode
	if len(deployedWhen(spec)) > 0 {
		mode.Default = string(cleanup.Off)
	}
	mode.Help = "What " + string(spec.Function) + " may do in this account. With off it has no role here. "
	if len(spec.Rights.Enforce) > 0 {
		mode.Help += "With dry-run it may read, and with enforce also delete."
	} else {
		mode.Help += "Otherwise it may read, which is all that it does in AWS."
	}
	return mode
}

func (m *member) addForward(t cleanup.Trigger) {
	i := slices.IndexFunc(m.Forwards, func(f forward) bool { return f.Source == t.Source && f.DetailType == t.DetailType })
	if i < 0 {
		i, m.Forwards = len(m.Forwards), append(m.Forwards, forward{t.Source, t.DetailType, t.StateKey, nil})
	}
	m.Forwards[i].States = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Forwards[i].States, t.States))))
}
