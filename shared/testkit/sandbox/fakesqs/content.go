package fakesqs

import (
	"crypto/md5" //nolint:gosec // SQS's checksums are MD5.
	"encoding/binary"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const (
	maxMessageBytes = 1 << 20
	maxAttributes   = 10
)

type attributes = map[string]types.MessageAttributeValue

var (
	attributeName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	reservedName  = regexp.MustCompile(`(?i)^(aws|amazon)\.`)
)

func invalid(format string, args ...any) error {
	return wire.Errorf("InvalidParameterValue", format, args...)
}

func checkContent(body string, attrs attributes) error {
	switch {
	case body == "":
		return wire.Errorf("MissingParameter", "The request must contain the parameter MessageBody.")
	case !allowedText(body):
		return &types.InvalidMessageContents{Message: new("Invalid binary character in the message body.")}
	case sizeOf(body, attrs) > maxMessageBytes:
		return invalid("One or more parameters are invalid. Reason: Message must be shorter than %d bytes.", maxMessageBytes)
	case len(attrs) > maxAttributes:
		return invalid("Number of message attributes [%d] exceeds the allowed maximum [%d].", len(attrs), maxAttributes)
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		if err := checkAttribute(name, attrs[name]); err != nil {
			return err
		}
	}
	return nil
}

func checkAttribute(name string, value types.MessageAttributeValue) error {
	kind, _, _ := strings.Cut(aws.ToString(value.DataType), ".")
	text := aws.ToString(value.StringValue)
	switch {
	case len(name) > 256 || !attributeName.MatchString(name) || reservedName.MatchString(name):
		return invalid("Message (user) attribute name '%s' is invalid.", name)
	case kind != "String" && kind != "Number" && kind != "Binary":
		return invalid("The type of message (user) attribute '%s' is invalid.", name)
	case len(valueOf(value)) == 0:
		return invalid("Message (user) attribute '%s' must contain a non-empty value of type '%s'.", name, kind)
	case !allowedText(text):
		return invalid("Message (user) attribute '%s' contains invalid binary characters.", name)
	}
	if _, err := strconv.ParseFloat(text, 64); kind == "Number" && err != nil {
		return invalid("Can't cast the value of message (user) attribute '%s' to a number.", name)
	}
	return nil
}

// allowedText reports whether text has only the characters that XML allows.
func allowedText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

func isBinary(value types.MessageAttributeValue) bool {
	return strings.HasPrefix(aws.ToString(value.DataType), "Binary")
}

func valueOf(value types.MessageAttributeValue) []byte {
	if isBinary(value) {
		return value.BinaryValue
	}
	return []byte(aws.ToString(value.StringValue))
}

func sizeOf(body string, attrs attributes) int {
	size := len(body)
	for name, value := range attrs {
		size += len(name) + len(aws.ToString(value.DataType)) + len(valueOf(value))
	}
	return size
}

func digest(data []byte) *string {
	sum := md5.Sum(data) //nolint:gosec // SQS's checksums are MD5.
	return new(hex.EncodeToString(sum[:]))
}

// attributesDigest follows the encoding in the SQS developer guide.
func attributesDigest(attrs attributes) *string {
	if len(attrs) == 0 {
		return nil
	}
	var data []byte
	field := func(b []byte) {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(b))), b...) //nolint:gosec // A message is at most 1 MiB.
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		transport := byte(1)
		if isBinary(attrs[name]) {
			transport = 2
		}
		field([]byte(name))
		field([]byte(aws.ToString(attrs[name].DataType)))
		data = append(data, transport)
		field(valueOf(attrs[name]))
	}
	return digest(data)
}
