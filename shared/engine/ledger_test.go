package engine_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/scene"
)

// spoil puts a row in the ledger that this release cannot read.
func spoil(w scene.World, partition, sort, format, data string) {
	w.T.Helper()
	_, err := dynamodb.NewFromConfig(w.AWSConfigFor("test")).PutItem(w.T.Context(), &dynamodb.PutItemInput{
		TableName: &w.Table,
		Item: map[string]types.AttributeValue{
			"pk":     &types.AttributeValueMemberS{Value: sandbox.Account + "/" + sandbox.Region + "/" + partition},
			"sk":     &types.AttributeValueMemberS{Value: sort},
			"format": &types.AttributeValueMemberN{Value: format},
			"data":   &types.AttributeValueMemberS{Value: data},
		},
	})
	w.Must(err)
}

func TestAnUnreadableLedgerRowFailsOnlyItsOwnTarget(t *testing.T) {
	for name, row := range map[string]struct{ format, data string }{"newer": {"2", "{}"}, "garbled": {"1", "{"}} {
		t.Run(name, func(t *testing.T) {
			w := scene.New(t, rig.Env{"SEXTON_BUILDER_GRACE": "0s", "SEXTON_EFS_GRACE": "0s"})
			org := w.Chef.URL + "/organizations/acme"
			badLast, badTag, badSnapshot, good := w.Server("last"), w.Server("tag"), w.Server("snapshot"), w.Server("good")
			spoil(w, "standing/last", "DeregisterChef node "+org, row.format, row.data)
			spoil(w, "fact/"+badTag, "name tag", row.format, row.data)
			spoil(w, "fact/"+badSnapshot, "snapshot "+org+" snapshot", row.format, row.data)
			owned := scene.Tags{"sexton:owned-by": good}
			badFact, badFS, goodFS := w.AddFileSystem(owned), w.AddFileSystem(owned), w.AddFileSystem(owned)
			spoil(w, "fact/"+badFact, "ownerless", row.format, row.data)
			spoil(w, "standing/"+badFS, "ClearEfs file-system ", row.format, row.data)
			w.Clock.Advance(time.Hour)

			for _, id := range []string{badLast, badTag, badSnapshot, good} {
				w.Terminate(id)
			}
			w.Settle()

			w.Deregistered("good")
			w.Registered("last", "tag", "snapshot")
			w.Cleared(goodFS)
			w.Untouched(badFact)
			w.Untouched(badFS)
			if dead := w.DeadLetters(chefnode.Function); len(dead) != 3 {
				t.Errorf("%d dead letters, want one for each spoilt row", len(dead))
			}
		})
	}
}

func TestALoneTerminationTakesTenWriteUnits(t *testing.T) {
	w := scene.New(t, nil)
	w.Terminate(w.Server("web-1"))
	w.Drain()
	w.Deregistered("web-1")
	if units := w.TableUnits().Writes; units > 10 {
		t.Errorf("it took %d", units)
	}
}
