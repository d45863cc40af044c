package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	// suspendFieldManager owns the suspend annotation. Flux and Argo CD keep fields that another manager has set.
	suspendFieldManager = "footfall-suspend"
	suspendPollInterval = 100 * time.Millisecond
)

// suspendCommand is `footfall suspend`, which sets the suspend annotation on objects, or `footfall resume`, which
// removes it.
type suspendCommand struct {
	globals *globalFlags
	// suspend is false for `footfall resume`.
	suspend bool
	timeout time.Duration
}

// suspendResult is the JSON output for one object.
type suspendResult struct {
	Name      string `json:"name"`
	Suspended bool   `json:"suspended"`
}

func newSuspendCommand(globals *globalFlags) *cobra.Command {
	suspend := &suspendCommand{globals: globals, suspend: true}
	return suspend.toCobraCommand("suspend",
		"Suspend objects now, with an annotation that a GitOps sync does not revert")
}

func newResumeCommand(globals *globalFlags) *cobra.Command {
	resume := &suspendCommand{globals: globals, suspend: false}
	return resume.toCobraCommand("resume", "Resume objects that footfall suspend has suspended")
}

// toCobraCommand returns the subcommand called name, which calls c.run.
func (c *suspendCommand) toCobraCommand(name, description string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name + " KIND/NAME...",
		Short:   description,
		Example: "  footfall " + name + " destination/crm rule/abandoned-cart",
		Args:    cobra.MinimumNArgs(1),
		RunE:    c.run,
	}
	cmd.Flags().DurationVar(&c.timeout, "timeout", time.Minute, "maximum time to wait for the status to change")
	return cmd
}

// run suspends or resumes the objects that args name, and waits until their status shows it. It annotates all objects
// before it waits for any, and continues after an error, so that one slow or mistyped object does not leave the others
// running.
func (c *suspendCommand) run(cmd *cobra.Command, args []string) error {
	kube, err := c.globals.newKubeClient()
	if err != nil {
		return err
	}
	objects := make([]v1alpha1.Object, len(args))
	errs := make([]error, len(args))
	for i, arg := range args {
		objects[i], errs[i] = c.patchSuspendAnnotation(cmd.Context(), kube, arg)
	}

	ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
	defer cancel()
	for i, arg := range args {
		if errs[i] == nil {
			errs[i] = c.waitForSuspendedCondition(ctx, kube, objects[i])
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", arg, errs[i])
			continue
		}
		errs[i] = c.printResult(cmd.OutOrStdout(), arg)
	}
	return errors.Join(errs...)
}

// patchSuspendAnnotation sets or removes the suspend annotation of the object that arg names, and returns the updated
// object.
func (c *suspendCommand) patchSuspendAnnotation(
	ctx context.Context, kube client.Client, arg string,
) (v1alpha1.Object, error) {
	object, err := c.parseObjectReference(kube, arg)
	if err != nil {
		return nil, err
	}
	value := "null" // In a merge patch, null removes the key.
	if c.suspend {
		value = `"true"`
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, v1alpha1.AnnotationSuspended, value)
	err = kube.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(suspendFieldManager))
	return object, err
}

// parseObjectReference returns an object that has only the kind and the name in arg, which is KIND/NAME. KIND may have
// any form that kubectl accepts. It fails for a kind that cannot be suspended.
func (c *suspendCommand) parseObjectReference(kube client.Client, arg string) (v1alpha1.Object, error) {
	resource, name, _ := strings.Cut(arg, "/")
	resource, _, _ = strings.Cut(strings.ToLower(resource), ".")
	if resource == "" || name == "" {
		return nil, errors.New("write KIND/NAME, as in destination/crm")
	}
	config, _, err := c.globals.loadKubeconfig()
	if err != nil {
		return nil, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("creating a discovery client: %w", err)
	}
	mapper := restmapper.NewShortcutExpander(kube.RESTMapper(), discoveryClient, nil)
	kind, err := mapper.KindFor(v1alpha1.GroupVersion.WithResource(resource))
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("%q is not one of Footfall's kinds", resource)
	}
	if err != nil {
		return nil, fmt.Errorf("looking up the kind %q: %w", resource, err)
	}

	empty, err := kube.Scheme().New(kind)
	if err != nil {
		return nil, err
	}
	object, ok := empty.(v1alpha1.Object)
	if !ok || v1alpha1.SuspendField(object) == nil {
		return nil, fmt.Errorf("a %s cannot be suspended", kind.Kind)
	}
	object.SetName(name)
	return object, nil
}

// waitForSuspendedCondition polls object until its Suspended condition equals c.suspend. When resuming, it fails at
// once if the object's spec.suspend is true.
func (c *suspendCommand) waitForSuspendedCondition(
	ctx context.Context, kube client.Client, object v1alpha1.Object,
) error {
	if !c.suspend && object.Suspended() {
		return errors.New("it stays suspended, since its spec says suspend: true")
	}
	hasExpectedCondition := func(ctx context.Context) (bool, error) {
		// Get decodes into object, so conditions that the response omits would otherwise remain.
		object.CommonStatus().Conditions = nil
		if err := kube.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return false, err
		}
		isSuspended := meta.IsStatusConditionTrue(object.CommonStatus().Conditions, v1alpha1.ConditionSuspended)
		return isSuspended == c.suspend, nil
	}
	err := wait.PollUntilContextCancel(ctx, suspendPollInterval, true, hasExpectedCondition)
	if err != nil && ctx.Err() != nil {
		return errors.New("the annotation is updated, but the operator has not acted on it; is the operator running?")
	}
	return err
}

func (c *suspendCommand) printResult(out io.Writer, name string) error {
	if c.globals.isJSONOutput() {
		return printJSON(out, suspendResult{Name: name, Suspended: c.suspend})
	}
	if c.suspend {
		fmt.Fprintln(out, name, "suspended")
	} else {
		fmt.Fprintln(out, name, "resumed")
	}
	return nil
}
