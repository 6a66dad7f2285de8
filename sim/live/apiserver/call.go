package apiserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/wait"
)

// The resources that set-up and clean-up use. They go through client-go's dynamic
// client, since a typed one registers every API group each time the program starts.
var (
	namespaces      = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	events          = schema.GroupVersionResource{Version: "v1", Resource: "events"}
	serviceAccounts = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
	roles           = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "roles"}
	roleBindings    = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "rolebindings"}
	accessReviews   = schema.GroupVersionResource{
		Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews",
	}
)

const rbacGroup = "rbac.authorization.k8s.io"

// fields are those of an API object, as the dynamic client takes them.
type fields = map[string]any

func newObject(resource schema.GroupVersionResource, kind string, content fields) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
	return object
}

// Calls before and after the load, unlike those in it, wait out a server that is busy.
const (
	callTimeout  = 75 * time.Second // for all attempts; beyond the server's own minute
	callAttempts = 20
	callBackoff  = 250 * time.Millisecond

	maxResponseBytes = 2 << 20 // above etcd's limit for one object, and ample for a page of namespaces
	maxMessageLength = 500
)

// newClient returns a client that does not throttle, and logs nothing that a server says.
func (c *Cluster) newClient(next http.RoundTripper) (*dynamic.DynamicClient, error) {
	config := &rest.Config{Host: c.base, UserAgent: live.UserAgent, QPS: -1, WarningHandler: rest.NoWarnings{}}
	return dynamic.NewForConfigAndClient(config, &http.Client{Transport: boundedResponses{next}})
}

// boundedResponses cuts each body short, since client-go reads all that it is given.
// Only a deleted collection is really that long, and its body is not decoded.
type boundedResponses struct{ next http.RoundTripper }

func (b boundedResponses) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.Header.Del("Location") // a client that followed it would take the credentials along
	return response, nil
}

// call runs a call that is no part of the load. Its error is safe to print.
func (c *Cluster) call(ctx context.Context, do func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := do(limited)
	for attempt := 1; attempt < callAttempts && isBusy(err) && wait.Sleep(limited, callBackoff) == nil; attempt++ {
		err = do(limited)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return c.explain(err)
}

func (c *Cluster) create(
	ctx context.Context, resource dynamic.ResourceInterface, object *unstructured.Unstructured,
) (created *unstructured.Unstructured, err error) {
	err = c.call(ctx, func(ctx context.Context) (err error) {
		created, err = resource.Create(ctx, object, metav1.CreateOptions{})
		return err
	})
	return created, err
}

func isBusy(err error) bool {
	return hasStatus(err, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout)
}

func hasStatus(err error, statuses ...int) bool {
	failed, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && slices.Contains(statuses, int(failed.ErrStatus.Code))
}

// explain rewrites an error of client-go's, which may quote the URL or the response.
func (c *Cluster) explain(err error) error {
	if failed, answered := errors.AsType[*apierrors.StatusError](err); answered {
		code := failed.ErrStatus.Code
		message := live.StatusCause(int(code))
		if !apierrors.IsUnexpectedServerError(err) { // otherwise the words are client-go's, around the raw body
			message = strings.TrimSuffix(message+": "+c.redact(failed.ErrStatus.Message), ": ")
		}
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message}}
	}
	if failed, unanswered := errors.AsType[*url.Error](err); unanswered {
		return fmt.Errorf("cannot reach %s: %s", c.Server, c.redact(failed.Err.Error()))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s was still busy after %s", c.Server, words.Clock(callTimeout))
	}
	return fmt.Errorf("%s did not answer with a Kubernetes object\n"+
		"  fix: check that the kubeconfig's server is a kube-apiserver", c.Server)
}
