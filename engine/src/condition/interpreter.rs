//! The CEL interpreter, with our functions and meters.

use std::sync::{Arc, LazyLock};

use cel::common::value::{CowVal, Val};
use cel::{Context, Env, ExecutionError, FunctionContext, extensions};

use super::functions;
use super::functions::{Arguments, FUNCTIONS, STAND_INS};
use super::meter::Meter;
use super::value::{Computed, Record};

type Builtin = Box<
    dyn for<'a, 'b> Fn(&mut FunctionContext<'a, 'b>) -> Result<CowVal<'a, 'b>, ExecutionError>
        + Send
        + Sync,
>;

pub(super) fn interpreter() -> Computed<&'static Context<'static, 'static>> {
    static INTERPRETER: LazyLock<Computed<Context>> =
        LazyLock::new(|| build().map_err(|error| error.to_string()));
    INTERPRETER.as_ref().map_err(Clone::clone)
}

fn build() -> Result<Context<'static, 'static>, cel::DeclarationError> {
    let mut env = Env::stdlib();
    env.add_extension(extensions::strings)?;
    env.add_extension(extensions::lists)?;
    let mut context = Context::with_env(Arc::new(env));
    for function in FUNCTIONS.iter().chain(STAND_INS) {
        let builtin: Builtin = Box::new(move |call| invoke(function, call));
        context.add_function(function.name, builtin)?;
    }
    for meter in Meter::ALL {
        let builtin: Builtin = Box::new(move |call| metered(meter, call));
        context.add_function(meter.name(), builtin)?;
    }
    Ok(context)
}

fn invoke<'a, 'b>(
    function: &functions::Function,
    call: &mut FunctionContext<'a, 'b>,
) -> Result<CowVal<'a, 'b>, ExecutionError> {
    let given: Vec<&dyn Val> = call.this.iter().chain(&call.args).map(CowVal::as_ref).collect();
    let own = call.ptx.get_variable("checkout");
    let named = given.split_first().and_then(|(first, rest)| Some((Record::cast(*first)?, rest)));
    let chosen = named.or_else(|| Some((Record::cast(own.as_deref()?)?, &given[..])));
    let (checkout, values) = chosen.ok_or_else(|| call.error("there is no checkout"))?;
    match (function.call)(&Arguments { checkout, values }) {
        Ok(result) => Ok(CowVal::Owned(result)),
        Err(cause) => {
            Err(call.error(format!("{}(): {cause}", function.name.trim_start_matches('@'))))
        }
    }
}

fn metered<'a, 'b>(
    meter: Meter,
    call: &mut FunctionContext<'a, 'b>,
) -> Result<CowVal<'a, 'b>, ExecutionError> {
    let built = call.args.pop().ok_or(ExecutionError::MissingArgumentOrTarget)?;
    meter.charge(built.as_ref()).map_err(|cause| call.error(cause))?;
    Ok(built)
}
