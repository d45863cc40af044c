//go:build integration

package controllers

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
)

// projectKey returns the namespace and name of the Project that newProject returns, whether or not it exists.
func (f *fixture) projectKey() client.ObjectKey {
	return client.ObjectKey{Namespace: f.namespace, Name: "shop"}
}

func (f *fixture) newObjectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

// newProject returns the Project shop, which uses the fixture's broker and database. It does not create it.
func (f *fixture) newProject() *v1alpha1.Project {
	return &v1alpha1.Project{
		ObjectMeta: f.newObjectMeta("shop"),
		Spec: v1alpha1.ProjectSpec{
			Kafka: v1alpha1.Kafka{Brokers: []string{f.broker}, Partitions: partitionCount},
			ClickHouse: v1alpha1.ClickHouse{
				Addresses: f.dbConfig.Addresses,
				Cluster:   f.dbConfig.Cluster,
				Database:  f.dbConfig.Database,
				SecretRef: &v1alpha1.SecretRef{Name: "clickhouse"},
			},
		},
	}
}

// newTag returns a tag whose value is the trait of the same name. It does not create it.
func (f *fixture) newTag(name string) *v1alpha1.TagDefinition {
	return &v1alpha1.TagDefinition{ObjectMeta: f.newObjectMeta(name), Spec: v1alpha1.TagDefinitionSpec{Trait: name}}
}

// newSegment returns a daily segment of the people who satisfy match. It does not create it.
func (f *fixture) newSegment(name string, match v1alpha1.Expression) *v1alpha1.Segment {
	return &v1alpha1.Segment{ObjectMeta: f.newObjectMeta(name), Spec: v1alpha1.SegmentSpec{Match: match}}
}

// newDestination returns the Destination crm, which sends to the Kafka topic of the same name. It does not create it.
func (f *fixture) newDestination() *v1alpha1.Destination {
	return &v1alpha1.Destination{
		ObjectMeta: f.newObjectMeta("crm"),
		Spec:       v1alpha1.DestinationSpec{Kafka: &v1alpha1.KafkaTopic{Topic: "crm"}},
	}
}

// newRule returns the server rule cart, which sends to the Destination destinationName.
func (f *fixture) newRule(destinationName string) *v1alpha1.CEPRule {
	return &v1alpha1.CEPRule{
		ObjectMeta: f.newObjectMeta("cart"),
		Spec: v1alpha1.CEPRuleSpec{
			Pattern: v1alpha1.Pattern{Steps: []v1alpha1.Step{{Name: "cart", Event: "Cart Viewed"}}, Within: "1h"},
			Outputs: []v1alpha1.Output{{Destination: destinationName}},
		},
	}
}
