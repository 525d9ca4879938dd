#pragma once

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>
#include <pollux/counters.hpp>
#include <pollux/endpoint.hpp>
#include <pollux/error.hpp>
#include <pollux/event.hpp>
#include <pollux/group.hpp>
#include <pollux/message.hpp>
#include <pollux/node.hpp>
#include <pollux/options.hpp>
#include <pollux/region.hpp>
#include <pollux/sender.hpp>
#include <pollux/settings.hpp>
#include <pollux/status.hpp>
#include <pollux/survey.hpp>
