package awsapi

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// openingSize is enough of a body to show its first element.
const openingSize = 512

// foreignReply is a success that did not come from the service, as when a proxy
// answers for it. The SDK would read it as an empty list.
type foreignReply struct {
	status int
	flaw   string
}

func (f *foreignReply) Error() string {
	return fmt.Sprintf("the reply has status %d, but %s; a proxy may have answered for AWS", f.status, f.flaw)
}

// RetryableError makes the SDK try again.
func (*foreignReply) RetryableError() bool { return true }

// withReplyCheck surrounds the SDK's decoder, since the check needs both the
// body and what was made of it. A stack serves one call.
func withReplyCheck(stack *middleware.Stack) error {
	var opening []byte
	peek := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
	) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		if response, answered := out.RawResponse.(*smithyhttp.Response); answered && err == nil {
			body := bufio.NewReaderSize(response.Body, openingSize)
			if opening, err = body.Peek(openingSize); err == io.EOF { //nolint:errorlint // readers return it bare
				err = nil
			}
			opening = bytes.Clone(bytes.TrimSpace(opening))
			response.Body = struct {
				io.Reader
				io.Closer
			}{body, response.Body}
		}
		return out, metadata, err
	}
	check := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
	) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		response, answered := out.RawResponse.(*smithyhttp.Response)
		request, sent := in.Request.(*smithyhttp.Request)
		if !answered || !sent || out.Result == nil || response.StatusCode/100 != 2 {
			return out, metadata, err
		}
		r := reply{
			operation: awsmiddleware.GetOperationName(ctx), header: response.Header, opening: opening,
			xml: strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") ||
				awsmiddleware.GetServiceID(ctx) == "Route 53",
			output: reflect.Indirect(reflect.ValueOf(out.Result)),
		}
		if flaw := r.flaw(err); flaw != "" {
			err = &foreignReply{status: response.StatusCode, flaw: flaw}
		}
		return out, metadata, err
	}
	const decoder = "OperationDeserializer"
	if err := stack.Deserialize.Insert(
		middleware.DeserializeMiddlewareFunc("SextonReplyCheck", check), decoder, middleware.Before); err != nil {
		return err
	}
	return stack.Deserialize.Insert(middleware.DeserializeMiddlewareFunc("SextonPeek", peek), decoder, middleware.After)
}

// reply is a response with a status of success.
type reply struct {
	operation string
	// xml is set for the services that answer in it: EC2, STS, CloudFormation and Route 53.
	xml     bool
	header  http.Header
	opening []byte
	output  reflect.Value
}

// flaw says why the reply is not the service's, or is empty.
func (r reply) flaw(decoding error) string {
	returnsData, holdsData := r.data()
	switch {
	case len(r.opening) == 0 && returnsData:
		return "no body"
	case len(r.opening) == 0:
		return ""
	case r.xml && r.root() != r.operation+"Response", !r.xml && r.opening[0] == '<':
		return "its body is no answer to " + r.operation
	case decoding == nil && !r.xml && !holdsData && r.header.Get("X-Amzn-Requestid") == "":
		// {} can be a true answer, so only its source tells.
		return "neither data nor a request ID"
	}
	return ""
}

// data reports whether the operation's output has any member, and whether the reply filled one.
func (r reply) data() (returns, holds bool) {
	for field, value := range r.output.Fields() {
		if field.IsExported() && field.Name != "ResultMetadata" {
			returns, holds = true, holds || !value.IsZero()
		}
	}
	return returns, holds
}

func (r reply) root() string {
	for decoder := xml.NewDecoder(bytes.NewReader(r.opening)); ; {
		token, err := decoder.RawToken()
		if err != nil {
			return ""
		}
		if start, isElement := token.(xml.StartElement); isElement {
			return start.Name.Local
		}
	}
}
