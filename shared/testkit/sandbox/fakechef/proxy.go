package fakechef

import (
	"net/http"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// Page is what a proxy answers in the server's place.
type Page struct {
	Status int
	Body   string
	// Forwarded means that the request took effect, and only its reply is lost.
	Forwarded bool
}

// NotFoundPage is nginx's answer when it has no route.
var NotFoundPage = &Page{Status: http.StatusNotFound, Body: "<html><head><title>404 Not Found</title></head></html>"}

// SetProxy puts the server behind a proxy, which answers each call for which
// intercept returns a page. Nil removes it.
func (m *Model) SetProxy(intercept func(gate.Call) *Page) {
	defer m.lock()()
	m.proxy = intercept
}

func (m *Model) throughProxy(call gate.Call, forward func() reply) reply {
	unlock := m.lock()
	intercept := m.proxy
	unlock()
	if intercept == nil {
		return forward()
	}
	page := intercept(call)
	if page == nil {
		return forward()
	}
	if page.Forwarded {
		forward()
	}
	return page.reply()
}

func (p *Page) reply() reply { return reply{p.Status, [][]byte{[]byte(p.Body)}} }
