package fakechef

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const maxClauses = 1024

var (
	errSyntax      = errors.New("invalid search query")
	errUnsupported = errors.New("the sandbox does not model")

	// A token is a bracket, field:(group), field:"phrase" or a run of other text.
	token = regexp.MustCompile(`[()]|(?:\\.|[^\s()"\\])+(?:\([^()]*\)|"[^"]*")?|\S`)
	// Only these may follow a backslash, and a hyphen is not among them.
	term      = regexp.MustCompile(`^(?:\\[\[\]\\/"!(){}^~*?:]|[^\s\[\]\\"!(){}^~:])+$`)
	fieldName = regexp.MustCompile(`^\w[\w.*-]*$`)
	quote     = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)
)

// parser evaluates a query as it reads it. NOT binds tightest, then AND, then OR.
type parser struct {
	index   *index
	tokens  []string
	clauses int
	err     error
}

func (x *index) evaluate(query string) ([]*version, error) {
	p := &parser{index: x, tokens: token.FindAllString(query, -1)}
	found := p.or()
	switch {
	case p.err != nil:
		return nil, p.err
	case p.clauses > maxClauses || p.accept(")"):
		return nil, errSyntax
	case len(p.tokens) > 0:
		return nil, fmt.Errorf("%w clauses with no operator between them", errUnsupported)
	}
	return found, nil
}

func (p *parser) accept(want string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != want {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) fail(err error) []*version {
	if p.err == nil {
		p.err = err
	}
	p.tokens = nil
	return nil
}

func (p *parser) or() []*version {
	found := p.and()
	for p.accept("OR") {
		found = append(found, p.and()...)
	}
	return found
}

func (p *parser) and() []*version {
	found := p.operand()
	for {
		joined := p.accept("AND")
		negated := p.accept("NOT")
		if !joined && !negated {
			return found
		}
		found = keep(found, p.operand(), !negated)
	}
}

// keep returns the versions that are in others, or those that are not.
func keep(versions, others []*version, inside bool) []*version {
	set := make(map[*version]bool, len(others))
	for _, v := range others {
		set[v] = true
	}
	return slices.DeleteFunc(versions, func(v *version) bool { return set[v] != inside })
}

func (p *parser) operand() []*version {
	switch {
	case p.accept("NOT"):
		return keep(slices.Clone(p.index.versions), p.operand(), false)
	case p.accept("*:*"):
		return slices.Clone(p.index.versions)
	case p.accept("("):
		found := p.or()
		if !p.accept(")") {
			return p.fail(errSyntax)
		}
		return found
	case len(p.tokens) == 0:
		return p.fail(errSyntax)
	}
	clause := p.tokens[0]
	p.tokens = p.tokens[1:]
	p.clauses++
	return p.clause(clause)
}

func (p *parser) clause(text string) []*version {
	name, value, ok := strings.Cut(text, ":")
	switch {
	case !ok || value == "" || !fieldName.MatchString(name):
		return p.fail(errSyntax)
	case strings.Contains(name, "*") || value[0] == '[' || value[0] == '{':
		return p.fail(fmt.Errorf("%w the clause %s", errUnsupported, text))
	case value[0] == '(':
		// The server rewrites field:(a OR b) into something that matches nothing.
		return nil
	case value[0] == '"':
		return p.index.lookup(name, quote.Replace(strings.Trim(value, `"`)))
	case value[0] == '-' || value[0] == '+' || !term.MatchString(value):
		return p.fail(errSyntax)
	}
	return p.index.lookup(name, value)
}
