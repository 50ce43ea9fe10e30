package httpapi

import (
	"strings"

	"github.com/gin-gonic/gin"

	"qsched/service/schedule"
)

const callerKey = "caller"

func callerOf(c *gin.Context) schedule.Caller {
	caller, _ := c.Value(callerKey).(schedule.Caller)
	return caller
}

// authenticate takes the caller from the token. The headers can only agree with it.
func (s *server) authenticate(c *gin.Context) {
	caller, err := s.identify(c)
	if err == nil {
		c.Set(callerKey, caller)
		err = s.Service.Recognize(c.Request.Context(), caller)
	}
	if err != nil {
		s.refuse(c, err)
	}
}

// bearer returns the caller that the Authorization header names.
func (s *server) bearer(c *gin.Context) (schedule.Caller, error) {
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return schedule.Caller{}, schedule.Errorf(schedule.Unauthenticated, "send the header Authorization: Bearer TOKEN; `qsched token` prints one")
	}
	return s.Verify(c.Request.Context(), token)
}

func (s *server) identify(c *gin.Context) (schedule.Caller, error) {
	caller, err := s.bearer(c)
	switch tenant, user := c.GetHeader("X-Tenant-ID"), c.GetHeader("X-User-ID"); {
	case err != nil:
		return caller, err
	case tenant == "":
		return caller, schedule.FieldErrorf(schedule.Unreadable, "X-Tenant-ID", "the header is required, and must hold the token's tenant")
	case tenant != string(caller.Tenant):
		return caller, schedule.FieldErrorf(schedule.Forbidden, "X-Tenant-ID", "it is not the token's tenant")
	case user != "" && user != string(caller.User.ID):
		return caller, schedule.FieldErrorf(schedule.Forbidden, "X-User-ID", "it is not the token's user; correct it, or leave it out")
	default:
		return caller, nil
	}
}
