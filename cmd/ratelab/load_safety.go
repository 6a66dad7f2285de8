package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/live/apiserver"
	"github.com/ratelab/ratelab/sim/live/connect"
)

// use runs send, which sets the server up and sends to it. On a kube-apiserver it
// first gets the user's consent, and afterwards removes what was created, whatever happens.
func (t *targetFlags) use(c *cobra.Command, server *connect.Server, send func() error) (err error) {
	if server.Cluster != nil {
		if err := t.approve(c, server.Cluster); err != nil {
			return err
		}
	}
	// If the reader of the output has gone, a write must fail, and not end the process before its clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	defer func() {
		if server.Sandbox != nil {
			c.PrintErrf("Removing the namespaces %s-N. If this is cut short, `ratelab load --cleanup` finishes it.\n",
				server.Sandbox.Name)
		}
		if notRemoved := server.Close(c.Context()); notRemoved != nil {
			complain(notRemoved) // now, since an interrupt would hide it
			err = cmp.Or(err, error(diag.Failure("")))
		}
	}()
	return send()
}

// approve returns an error unless the user has the permissions, and agrees to go on.
func (t *targetFlags) approve(c *cobra.Command, cluster *apiserver.Cluster) error {
	stdin, isFile := c.InOrStdin().(*os.File)
	if !t.yes && (!isFile || !term.IsTerminal(int(stdin.Fd()))) {
		return errors.New("nothing was sent: there is no terminal to confirm this on\n" +
			"  fix: add --yes to go on without being asked")
	}
	if err := cluster.CheckPermissions(c.Context()); err != nil || t.yes {
		return err
	}
	c.PrintErr("Go on? [y/N] ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.InOrStdin()).ReadString('\n') // no answer is a no
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-c.Context().Done():
		return c.Context().Err()
	case answer := <-typed:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was sent")
		}
		return nil
	}
}

func cleanUp(c *cobra.Command, cluster *apiserver.Cluster) error {
	if cluster == nil {
		return errors.New("--cleanup is for a kube-apiserver; sending to a --url leaves nothing behind")
	}
	c.PrintErrf("Looking on %s for what crashed loads and probes left.\n", words.Printable(cluster.Server))
	found, err := cluster.Cleanup(c.Context())
	lines := ""
	for _, left := range found {
		if left.Running {
			lines += fmt.Sprintf("Left %s alone: it is still running.\n", left.Name)
		} else {
			lines += fmt.Sprintf("Removed %s: %s.\n", left.Name, words.Count(int64(left.Namespaces), "namespace"))
		}
	}
	if len(found) == 0 && err == nil {
		lines = "Nothing to remove.\n"
	}
	_, unwritten := fmt.Fprint(c.OutOrStdout(), lines)
	return errors.Join(err, unwritten)
}
