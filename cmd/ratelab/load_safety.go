package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/live/apiserver"
	"github.com/ratelab/ratelab/sim/load"
)

// approve comes last before a load is sent. It lets one on a kube-apiserver
// go on only with the permissions and the user's word.
func (l *loadCommand) approve(target *load.Load) error {
	if target.Cluster == nil {
		l.guardSentKeys(target)
		return nil
	}
	c := l.command
	if stdin, isFile := c.InOrStdin().(*os.File); !l.yes && (!isFile || !term.IsTerminal(int(stdin.Fd()))) {
		return errors.New("nothing was sent: there is no terminal to confirm this on\n  fix: add --yes to go on without being asked")
	}
	if err := target.Cluster.CheckPermissions(c.Context()); err != nil || l.yes {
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
		return errors.New("--cleanup is for a kube-apiserver; a load with --url leaves nothing behind")
	}
	c.PrintErrf("Looking on %s for what crashed loads left.\n", words.Printable(cluster.Server))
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
