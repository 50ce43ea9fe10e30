package httpapi

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"qsched/service/schedule"
)

// Guard puts another protocol's handler behind a bearer token with at least the given role.
// Its clients know nothing of X-Tenant-ID, so that header may be left out.
func Guard(config Config, role schedule.Role, serve func(http.ResponseWriter, *http.Request, schedule.Caller)) gin.HandlerFunc {
	s := &server{Config: config}
	return func(c *gin.Context) {
		identify := s.bearer
		if c.GetHeader("X-Tenant-ID") != "" {
			identify = s.identify
		}
		caller, err := identify(c)
		if err := cmp.Or(err, caller.Require(role)); err != nil {
			s.refuse(c, err)
			return
		}
		c.Set(callerKey, caller)
		serve(c.Writer, c.Request, caller)
	}
}
