//go:build slow

package cep_test

import "testing"

func TestEngine_AgreesWithReferenceModelOnManyCases(t *testing.T) {
	t.Parallel()
	compareWithReferenceModel(t, 3000)
}
