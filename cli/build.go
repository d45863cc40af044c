package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/plan"
)

const (
	// failureGracePeriod is the minimum wait before a failed build is reported. An object that was just applied may be
	// waiting for another that was applied with it.
	failureGracePeriod = 3 * time.Second
	// buildPollInterval is the minimum interval between two reads of the objects' status.
	buildPollInterval = 100 * time.Millisecond
	// maxBuildPollDelay limits the delay that is added to buildPollInterval as a build takes longer.
	maxBuildPollDelay = 3 * time.Second
)

func newBuildCommand(globals *globalFlags) *cobra.Command {
	var timeout time.Duration
	var isFull bool
	cmd := &cobra.Command{
		Use:   "build [KIND/NAME...]",
		Short: "Build tags, segments, insights and datasets now, and wait for the result",
		Long: `Build tags, segments, insights and datasets now, with their dependencies and dependents, and wait until
their status shows the result. Without arguments, build every object in the Project.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			kube, err := globals.newKubeClient()
			if err != nil {
				return err
			}
			keys, err := requestBuild(ctx, kube, args, isFull)
			if err != nil {
				return err
			}
			results, err := waitForBuild(ctx, kube, keys, isFull)
			if err != nil {
				return err
			}
			return printBuildResults(cmd.OutOrStdout(), results, globals.isJSONOutput())
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", time.Hour, "maximum time to wait for the build")
	cmd.Flags().BoolVar(&isFull, "full", false, "discard the stored partial aggregates and read every event again")
	return cmd
}

// requestBuild sets the build-request annotation, which makes the operator start a build Job, on the objects that args
// name. If args is empty, it sets it on the Project, which stands for all objects. It returns the KIND/NAME keys of the
// objects to wait for. isFull requests a build that discards the stored partial aggregates (intermediate results that
// builds reuse), and reads every event again.
func requestBuild(ctx context.Context, kube client.Client, args []string, isFull bool) ([]string, error) {
	snapshot, err := loadProjectSnapshot(ctx, kube)
	if err != nil {
		return nil, err
	}
	var keys []string
	var targets []client.Object
	if len(args) == 0 {
		keys = snapshot.sortedKeys()
		targets = []client.Object{snapshot.project}
	}
	for _, arg := range args {
		key := parseObjectKey(arg)
		if snapshot.objects[key] == nil {
			return nil, fmt.Errorf("%q is not tag/NAME, segment/NAME, insight/NAME or dataset/NAME in this namespace%s",
				arg, suggest.FormatHint(arg, snapshot.sortedKeys()))
		}
		keys = append(keys, key)
		targets = append(targets, snapshot.objects[key])
	}

	request := time.Now().UTC().Format(time.RFC3339Nano)
	if isFull {
		request = plan.FullBuildPrefix + request
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationBuildRequest, request)
	for _, target := range targets {
		if err := kube.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return nil, fmt.Errorf("requesting a build of %s: %w", target.GetName(), err)
		}
	}
	return keys, nil
}

// parseObjectKey converts a KIND/NAME argument to a key of projectSnapshot.objects. It accepts kubectl's forms of a
// kind, so tagdefinitions.footfall.dev/spend becomes tag/spend.
func parseObjectKey(arg string) string {
	kind, name, _ := strings.Cut(arg, "/")
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	kind = strings.TrimSuffix(kind, "s")
	kind = strings.TrimSuffix(kind, "definition")
	return kind + "/" + name
}

// waitForBuild polls the objects that keys identify until none is pending, and returns their results in the same order.
// With an error, it may also return the results of the last poll. If isFull is set, only a full build counts as a
// success. If a build has failed, it keeps polling until failureGracePeriod has elapsed.
func waitForBuild(ctx context.Context, kube client.Client, keys []string, isFull bool) ([]buildResult, error) {
	start := time.Now()
	var results []buildResult
	isFinished := func(ctx context.Context) (bool, error) {
		// Each poll lists five kinds. The delay keeps a long build from loading the API server ten times a second.
		select {
		case <-time.After(min(time.Since(start)/20, maxBuildPollDelay)):
		case <-ctx.Done():
			return false, ctx.Err()
		}
		snapshot, err := loadProjectSnapshot(ctx, kube)
		if err != nil {
			return false, err
		}
		if err := checkProjectCanBuild(snapshot.project); err != nil {
			return false, err
		}
		results = results[:0]
		for _, key := range keys {
			results = append(results, snapshot.getBuildResult(key, isFull))
		}
		if findResultIndexByState(results, buildPending) >= 0 {
			return false, nil
		}
		return findResultIndexByState(results, buildFailed) < 0 || time.Since(start) > failureGracePeriod, nil
	}
	interval := buildPollInterval + time.Duration(len(keys))*time.Millisecond
	err := wait.PollUntilContextCancel(ctx, interval, false, isFinished)

	pendingIndex := findResultIndexByState(results, buildPending)
	if err != nil && ctx.Err() != nil && pendingIndex >= 0 {
		pending := results[pendingIndex]
		return nil, fmt.Errorf("stopped waiting for %s: %s", pending.Name, pending.Message)
	}
	return results, err
}

// checkProjectCanBuild returns an error if project is stalled (has an error that only the user can resolve) or
// suspended, in which case no build starts.
func checkProjectCanBuild(project *v1alpha1.Project) error {
	if stalled := meta.FindStatusCondition(project.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return fmt.Errorf("the Project is stalled: %s", stalled.Message)
	}
	if project.Suspended() {
		return errors.New("the Project is suspended")
	}
	return nil
}

// findResultIndexByState returns the index of the first result that has state, or -1.
func findResultIndexByState(results []buildResult, state buildState) int {
	return slices.IndexFunc(results, func(result buildResult) bool { return result.State == state })
}

// printBuildResults prints results as a table or as JSON. If any build failed, it also returns an error with the
// message of each failed build.
func printBuildResults(out io.Writer, results []buildResult, asJSON bool) error {
	var errs []error
	for _, result := range results {
		if result.State == buildFailed {
			errs = append(errs, fmt.Errorf("%s: %s", result.Name, result.Message))
		}
	}
	if asJSON {
		// A nil slice would be encoded as null.
		err := printJSON(out, map[string]any{"builds": append([]buildResult{}, results...)})
		return errors.Join(append(errs, err)...)
	}

	table := newTableWriter(out)
	for _, result := range results {
		line := result.Name + "\t" + string(result.State)
		if result.People != nil {
			line += "\t" + formatCount(*result.People, "person", "people")
		}
		fmt.Fprintln(table, line)
	}
	return errors.Join(append(errs, table.Flush())...)
}
